"""The `moorage` entry point. It imports nothing that the command at hand does not need."""

import sys

from moorage_runtime import __version__


def main() -> int:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"moorage {__version__}")
        return 0
    from moorage_runtime import cli

    return cli.run(arguments)
