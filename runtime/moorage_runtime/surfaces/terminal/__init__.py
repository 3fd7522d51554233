"""Show events on a terminal, and take the user's input."""
