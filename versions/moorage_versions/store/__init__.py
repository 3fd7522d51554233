"""What is installed, and what keeps it there. Start at `apps`.

A build stays while it is active, running (`leases`) or pinned (`pins`). `prune` removes the rest.
Files that a program adds to its build go on to the next (`handing_on`), or are `kept`.
"""
