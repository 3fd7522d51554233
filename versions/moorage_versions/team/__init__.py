"""Give a team the same build.

lock_format  what a lock holds, and which of its files suit a Python on this machine
locking      `pin --lock`: from a build to a lock for all common platforms
own_sources  which of a lock's files the user's own sources have, and which are foreign
sync         `sync`: from a pin file and its locks to builds
"""
