"""Use a conversation that runs in a process of its own, perhaps on another version."""
