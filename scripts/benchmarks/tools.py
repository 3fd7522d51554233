"""Moorage and its peers behind one face. Each has a machine, and so a cache, of its own."""

import os
import sys

from support import places, system
from support.machine import BASE_PYTHON, Machine


class Tool:
    def __init__(self, root, moorage):
        self.machine, self.moorage = Machine(root), moorage
        self.statuses = []  # of its updates
        folder = str(self.machine.bin)
        self.machine.env |= {"UV_TOOL_BIN_DIR": folder, "PIPX_BIN_DIR": folder}
        # All use the same index, in the same way.
        self.machine.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": ""}

    def install(self, source):
        self.machine.run(*self.installing(source))

    def updating(self, app, source):
        return self.installing(source)

    def starting(self, app, source):
        return [self.machine.stub(app)]


class Moorage(Tool):
    name = "Moorage"

    def installing(self, source):
        return [self.moorage, "install", source]

    def updating(self, app, source):
        return [self.moorage, "update", app, "--from", source]

    def upgrading(self, app):
        return [self.moorage, "update", app]


class UvTool(Tool):
    name = "uv tool"

    def installing(self, source):
        return [system.UV, "tool", "install", "--python", BASE_PYTHON, source]

    def upgrading(self, app):
        return [system.UV, "tool", "install", "--python", BASE_PYTHON, f"{app}@latest"]


class Uvx(Tool):
    name = "uvx"

    def installing(self, source):
        return [*self.starting("toy", source), "--version"]

    def starting(self, app, source):
        return [system.UV, "tool", "run", "-q", "--python", BASE_PYTHON, "--from", source, app]

    def upgrading(self, app):
        return [system.UV, "tool", "run", "--python", BASE_PYTHON, f"{app}@latest", "--version"]


class Pipx(Tool):
    name = "pipx"
    program = places.script(sys.prefix, "pipx")

    def installing(self, source):
        return [self.program, "install", "--force", "--python", BASE_PYTHON, source]

    def upgrading(self, app):
        return [self.program, "upgrade", app]
