"""Conversations in an editor, by the Agent Client Protocol. All of it is in `acp_agent`.

`acp_agent` answers the editor, and `updates` translates between its content and ours.
"""
