"""Look a build up, lease it, enter it. Standard library only, for Python 3.9 and later.

The launcher decides nothing: for anything that is no lookup, `asking` calls on Moorage. A plain
launch reads only `launch`, `store` and the module for its system. The home has a copy of this
package under a name that carries its revision, so the modules import each other relatively.
This file imports nothing, since `import moorage` runs it before the package can be found by name.
"""

LAUNCHER_REVISION = 6  # raise it with any change here, since a home only takes a higher one
STORE_FORMAT = 2
