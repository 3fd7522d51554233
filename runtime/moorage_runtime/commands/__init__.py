"""The agent's commands, one module to a group."""
