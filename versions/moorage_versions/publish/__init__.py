"""Writing a release repository. Start at `catalog`, which adds, promotes and yanks releases.

`folder` signs and stores each change, and `metadata` creates a repository and keeps it trusted.
"""
