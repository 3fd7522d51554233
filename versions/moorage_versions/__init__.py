"""The store of versions: sources, update, prune. Knows apps, not conversations."""
