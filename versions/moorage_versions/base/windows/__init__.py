"""All that the installer needs of Windows, beyond what the launcher needs."""

import sys

assert sys.platform == "win32"

from moorage_versions.base.windows.disk import *
from moorage_versions.base.windows.places import *
from moorage_versions.base.windows.processes import *
from moorage_versions.base.windows.shell import *
