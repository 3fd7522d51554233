"""All that the installer needs of Linux and macOS, beyond what the launcher needs."""

import sys

assert sys.platform != "win32"

from moorage_versions.base.unix.disk import *
from moorage_versions.base.unix.places import *
from moorage_versions.base.unix.processes import *
from moorage_versions.base.unix.shell import *
