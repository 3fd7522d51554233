"""All that the agent needs of Windows, and with it all that the installer needs."""

import sys

assert sys.platform == "win32"

from moorage_runtime.base.windows.commands import *
from moorage_runtime.base.windows.endpoints import *
from moorage_runtime.base.windows.paths import *
from moorage_runtime.base.windows.signals import *
from moorage_versions.base.windows import *
