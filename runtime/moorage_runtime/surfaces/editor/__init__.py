"""Conversations in an editor, by the Agent Client Protocol."""
