import ctypes

from support.conversations import model

__all__ = ["model"]

# Or Wine would start its desktop within some command, which then seems to leave a job.
ctypes.windll.user32.GetDesktopWindow()
