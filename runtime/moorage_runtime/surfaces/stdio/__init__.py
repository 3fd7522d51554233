"""Conversations on standard input and output, for scripts and programs."""
