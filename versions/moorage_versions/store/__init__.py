"""What is installed, and what keeps it there. Start at `apps`.

A build stays while it is active, running (`leases`) or pinned (`pins`). `prune` removes the rest.
"""
