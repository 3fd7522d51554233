"""Choose a version, hold it, start it. Standard library only."""
