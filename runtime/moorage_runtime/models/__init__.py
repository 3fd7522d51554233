"""Talk to model servers. One module for each API, and one for what they share."""

import sys

# Where click is installed, httpx loads its own command line, which doubles its import time.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
