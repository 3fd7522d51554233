"""What every other package needs: places (`home`), settings, messages, durable files, locks.

`index_settings` and `network_settings` read what the user has set for uv and pip. `http` is the
one HTTP client. `system` is the package for this operating system.
"""

import sys

if sys.platform == "win32":
    from moorage_versions.base import windows as system
else:
    from moorage_versions.base import unix as system

__all__ = ["system"]
