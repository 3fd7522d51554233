"""The `moorage` entry point. It imports nothing that the command at hand does not need."""

import sys

from moorage_runtime import __version__


def main() -> int:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"moorage {__version__}")
        return 0
    if arguments[:1] == ["--conversation"]:
        from moorage_runtime.control import host

        return host.main(arguments[1:])
    from moorage_runtime import cli

    return cli.run(arguments)
