"""What models, tools and sessions all need in a turn."""
