"""The ways to have a conversation."""
