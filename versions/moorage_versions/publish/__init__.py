"""Writing a release repository."""
