"""Signed release repositories: folders of static files, protected by The Update Framework."""
