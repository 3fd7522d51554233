"""A live conversation and its turns."""
