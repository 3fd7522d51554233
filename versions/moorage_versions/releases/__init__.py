"""Reading a release repository: static files, protected by The Update Framework (TUF).

`documents` says what it holds, `reader` fetches bytes, and `repository` verifies them.
"""
