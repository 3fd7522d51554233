"""The store of versions: sources, update, prune. Knows apps, not conversations."""

import sys

# Where click is installed, httpx loads its own command line, which doubles its import time.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
