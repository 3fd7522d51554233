"""What another tool's environment holds, as a request for the same build."""

import json
import os
import re
from importlib import metadata
from typing import Any, NamedTuple

from packaging.requirements import Requirement

from moorage_launcher import system as launcher
from moorage_versions.adopt import receipts
from moorage_versions.adopt.receipts import Copy, Receipt
from moorage_versions.base import system
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize
from moorage_versions.sources import interpreter, origin
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.plugins import Plugin
from moorage_versions.sources.pylock import WheelList
from moorage_versions.sources.spec import INDEX, Source
from moorage_versions.store import records

_SEEDS = {"pip", "setuptools", "wheel"}  # an environment may begin with these


class Package(NamedTuple):
    version: str
    origin: dict[str, Any]  # its direct_url.json; empty if it came from an index
    needs: set[str]


class Contents(NamedTuple):
    copy: Copy
    receipt: Receipt
    packages: dict[str, Package]

    @property
    def own(self) -> Package:
        return self.packages[self.copy.name]

    @property
    def source(self) -> Source:
        asked = self.receipt.requirements[0]
        source = Source(INDEX, self.copy.name, range=str(asked.specifier))
        if self.own.origin:
            source = origin.source_in(self.own.origin)
        return source._replace(extras=tuple(sorted(asked.extras)))

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        """Those that were asked for, and the dependencies whose commands were exposed."""
        named = (
            asked
            for asked in self.receipt.requirements[1:]
            if normalize(asked.name) != self.copy.name
        )
        names = {path.name for path in self.receipt.commands}
        scripts = f"{system.scripts(self.copy.environment)}{os.sep}"
        exposed = {
            file.name
            for file in records.of_packages(str(self.copy.environment))
            if file.path.startswith(scripts) and os.path.basename(file.path) in names
        }
        with_commands = (Plugin(n, n, commands=True) for n in sorted(exposed - {self.copy.name}))
        return (*map(self.plugin, named), *with_commands)

    def plugin(self, asked: Requirement) -> Plugin:
        name = normalize(asked.name)
        if noted := name in self.packages and self.packages[name].origin:
            source = origin.source_in(noted)._replace(extras=tuple(sorted(asked.extras)))
            return Plugin(name, "", source.to_state())
        return Plugin(name, str(asked))

    def beyond(self, wheels: WheelList) -> tuple[Plugin, ...]:
        """What no receipt knows of, as after `llm install PLUGIN`, less its own dependencies.

        Also a dependency that came from a folder or a URL, and would now come from an index.
        """
        names = {package["name"] for package in wheels.packages}
        swapped = {
            n for n in (names - wheels.direct) & self.packages.keys() if self.packages[n].origin
        }
        others = self.packages.keys() - names - _SEEDS
        roots = others - {name for other in others for name in self.packages[other].needs - {other}}
        return tuple(self.plugin(Requirement(name)) for name in sorted((roots or others) | swapped))

    def python(self, home: Home) -> Interpreter:
        """If it is gone, another of the same minor version."""
        if os.path.exists(path := launcher.base_python(str(system.python(self.copy.environment)))):
            return interpreter.choose(home, path)
        settings = (self.copy.environment / "pyvenv.cfg").read_text("utf-8", "replace")
        minor = re.search(r"(?m)^version(?:_info)? *= *(3\.\d+)", settings)
        return interpreter.choose(home, minor[1] if minor else None)


def read(copy: Copy) -> Contents:
    receipt, packages = receipts.read(copy), {}
    for found in metadata.distributions(path=[str(system.site_packages(copy.environment))]):
        try:
            noted = json.loads(found.read_text("direct_url.json") or "{}")
            plain = (text for text in found.requires or () if not re.search(r"extra\s*==", text))
            needs = {normalize(re.split(r"[^\w.-]", text)[0]) for text in plain}
            packages[name := normalize(found.name)] = Package(found.version, dict(noted), needs)
        except (ValueError, TypeError, LookupError, AttributeError):
            raise Failure(f"a package in {copy.environment} is damaged") from None
        if noted.get("dir_info", {}).get("editable"):
            what = "it" if name == copy.name else f"its plugin {name}"
            raise Failure(f"{what} is an editable install, and a build would not follow your edits")
    if copy.name not in packages:
        raise Failure(f"{copy.environment} does not hold {copy.name}")
    return Contents(copy, receipt, packages)
