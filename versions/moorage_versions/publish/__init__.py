"""Writing a release repository. Start at `new_release`; `catalog` promotes and yanks.

`folder` signs each change, and stores it in a `place`. `metadata` creates a repository and keeps it
trusted. `bootstrap` writes the scripts that a new machine begins with.
"""
