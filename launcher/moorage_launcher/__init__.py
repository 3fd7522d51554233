"""Choose a version, hold it, start it. Standard library only, for Python 3.9 and later.

A copy of this package lives in the home, outside every version, under a name that carries its
revision. So its modules import each other relatively. `launch` is all that a usual start loads.
"""

# Raise this with any change to the package: a home only ever takes a higher revision.
REVISION = 5

# The newest layout of the store that this code may change.
STORE_FORMAT = 1
