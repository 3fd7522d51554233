"""All that the agent needs of Linux and macOS, and with it all that the installer needs."""

import sys

assert sys.platform != "win32"

from moorage_runtime.base.unix.commands import *
from moorage_runtime.base.unix.endpoints import *
from moorage_runtime.base.unix.paths import *
from moorage_runtime.base.unix.signals import *
from moorage_versions.base.unix import *
