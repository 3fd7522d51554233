"""Changing which build is active, and the commands that reach it. Start at `update`."""
