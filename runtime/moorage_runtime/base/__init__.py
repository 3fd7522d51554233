"""What models, tools and sessions all need in a turn.

`interrupts` cancels the turn safely, `secrets` keeps keys out of what is saved and sent, and
`family` finds all that a command has started. `system` is the module for this operating system.
"""

from moorage_runtime.base import unix as system

__all__ = ["system"]
