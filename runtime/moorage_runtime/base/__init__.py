"""What models, tools and sessions all need in a turn.

`interrupts` cancels the turn safely, and `secrets` keeps keys out of what is saved and sent.
`system` is the package for this operating system.
"""

import sys

if sys.platform == "win32":
    from moorage_runtime.base import windows as system
else:
    from moorage_runtime.base import unix as system

__all__ = ["system"]
