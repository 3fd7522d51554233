"""The installer. It knows apps and their versions, and is whole by itself.

Each package imports only from those above it in this list:

    base      places, settings, messages, durable files
    store     what is installed: apps, leases, pins, pruning
    releases  reading a signed repository
    sources   from what the user named to exact wheels
    build     from wheels to a tried build
    install   a whole install or update. Start reading at `install/update.py`
    doctor    finding and mending damage
    adopt     taking over what `uv tool` and pipx installed
    team      locks, and `sync`
    publish   writing a signed repository
    migration converting a home that an earlier release left
    cli       the commands. The entry point is in `cli/entry.py`
"""

import sys

__version__ = "0.3.0"

# Where click is installed, httpx loads its own command line, which doubles its import time.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
