"""Conversations in a chat app."""
