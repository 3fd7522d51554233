"""Generated requests, sources and settings, given to Moorage and to the real `uv tool install`.

Both install the same files, or Moorage refuses and names the cause. Afterwards a check runs no
code, and finds nothing. UV_TOOL_CASES=600 runs more than CI does.
"""

import html
import os
import random
import re

import pytest

from support import networks, system
from support.machine import BASE_PYTHON
from support.projects import Workshop

CASES = int(os.environ.get("UV_TOOL_CASES", 30))

# Where Moorage refuses on purpose what uv installs: its words, and why.
DELIBERATE = {
    "needs Python": "an upper bound on Python counts, as in pip",
    "has no meaning among plugins": "uv drops a requirements file's options with a warning",
}
# Where Moorage installs what uv refuses: uv's words, and why.
TOLERATED = dict.fromkeys(
    ["conflicts with `--no-binary`", "pre-built wheels is disabled, but attempted to use"],
    "a wheel that is named outright is taken, as in pip",
)
# These differences are on purpose too, and are not generated:
# - pip's settings apply, and so do the indexes in the [pip] table of uv.toml.
# - Without --python or UV_PYTHON, the Python is Moorage's own and not the first on PATH.
# - To `resolution = "lowest-direct"`, the dependencies of a folder are not direct.
# - A build is never editable, and one that fails its trial is refused.

VERSIONS = ["1.0", "1.5", "2.0rc1", "2.0", "3.0a1"]
RANGES = ["", "", "", "", "<2", ">=1.5", "==1.0", "!=2.0", ">=2.0rc1", "~=1.0"]
MARKERS = ["", "", "", "", ' ; python_version >= "3"', ' ; sys_platform == "win32"']
DAYS = ["2020-01-10", "2021-01-10", "2022-01-10"]
NEEDS = {"app": ["liba", "libb"], "plug": ["app", "libb"], "liba": ["libb"], "libb": []}

SETTINGS = [  # each as a line of uv.toml, as a variable, or both
    ('resolution = "lowest"', ("UV_RESOLUTION", "lowest")),
    ('resolution = "lowest-direct"', ("UV_RESOLUTION", "lowest-direct")),
    ('prerelease = "allow"', ("UV_PRERELEASE", "allow")),
    ('prerelease = "disallow"', ("UV_PRERELEASE", "disallow")),
    ('prerelease-package = { liba = "allow" }', None),
    ('index-strategy = "unsafe-best-match"', ("UV_INDEX_STRATEGY", "unsafe-best-match")),
    ('index-strategy = "unsafe-first-match"', ("UV_INDEX_STRATEGY", "unsafe-first-match")),
    ('exclude-newer = "2021-06-01"', ("UV_EXCLUDE_NEWER", "2021-06-01")),
    ('exclude-newer-package = { libb = "2020-06-01" }', None),
    ("no-build = true", ("UV_NO_BUILD", "1")),
    ('no-build-package = ["liba"]', ("UV_NO_BUILD_PACKAGE", "liba")),
    ('no-build-package = ["app"]', ("UV_NO_BUILD_PACKAGE", "app")),
    ("no-binary = true", ("UV_NO_BINARY", "1")),
    ('no-binary-package = ["libb"]', ("UV_NO_BINARY_PACKAGE", "libb")),
    ('no-binary-package = ["app"]', ("UV_NO_BINARY_PACKAGE", "app")),
    ("no-sources = true", ("UV_NO_SOURCES", "1")),
    ('no-sources-package = ["liba"]', ("UV_NO_SOURCES_PACKAGE", "liba")),
    ('dependency-metadata = [{ name = "liba", requires-dist = ["libb<2"] }]', None),
    ('constraint-dependencies = ["libb<1.5"]', ("UV_CONSTRAINT", "{work}/below.txt")),
    ('override-dependencies = ["libb==1.0"]', ("UV_OVERRIDE", "{work}/below.txt")),
    ('exclude-dependencies = ["libb"]', ("UV_EXCLUDE", "{work}/libb.txt")),
    ('extra-index-url = ["{other}"]', ("UV_EXTRA_INDEX_URL", "{other}")),
    ('index = [{ name = "other", url = "{other}" }]', ("UV_INDEX", "other={other}")),
    ('index = [{ name = "other", url = "{other}", explicit = true }]', None),
    ('find-links = ["{links}"]', ("UV_FIND_LINKS", "{links}")),
    ("compile-bytecode = true", ("UV_COMPILE_BYTECODE", "1")),
    ('link-mode = "copy"', ("UV_LINK_MODE", "copy")),
    ("upgrade = true", ("UV_NO_CACHE", "1")),
    ("reinstall = true", None),
    ("pip = { no-deps = true, universal = true }", None),
    ("a-setting-of-tomorrow = 1", ("UV_OF_TOMORROW", "1")),
]


class Case:
    def __init__(self, machine, seed, main, other):
        self.machine, self.random, self.shop = machine, random.Random(seed), Workshop(machine)
        self.main, self.other, self.links = main, other, machine.root / "links"
        self.links.mkdir()
        self.has_sdists, self.has_a_folder = self.maybe(0.6), False

    def maybe(self, chance):
        return self.random.random() < chance

    def needs(self, name):
        found = []
        for needed in (needed for needed in NEEDS[name] if self.maybe(0.8)):
            marker = ' ; extra == "more"' if self.maybe(0.15) else self.random.choice(MARKERS)
            extras = "[more]" if self.maybe(0.15) else ""
            found.append(needed + extras + self.random.choice(RANGES) + marker)
        return found

    def python(self):
        return self.random.choices(["", ">=3.8", ">=3.98", ">=3.8,<3.10"], [30, 10, 2, 1])[0]

    def publish(self):
        places = [(self.main, "main", 0.85), (self.other, "other", 0.25), (None, "links", 0.15)]
        for server, whose, share in places:
            folder = server.folder if server else self.links
            for name, version in ((n, v) for n in NEEDS for v in VERSIONS if self.maybe(share)):
                facts, files = (self.needs(name), self.python()), []
                if self.maybe(0.85) or not self.has_sdists:
                    files.append(self.shop.wheel(folder, name, version, whose, *facts))
                if not files or (self.has_sdists and self.maybe(0.5)):
                    how = {"static": self.maybe(0.5)}
                    files.append(
                        self.shop.sdist(folder, name, version, f"{whose}-sdist", *facts, **how)
                    )
                more = ' data-yanked=""' if self.maybe(0.05) else ""
                more += f' data-requires-python="{html.escape(facts[1])}"' * self.maybe(0.7)
                day = self.random.choice(DAYS)
                for file in files if server else ():
                    server.uploaded[file.name], server.attributes[file.name] = day, more

    def source(self, name):
        extras = "[more]" if self.maybe(0.25) else ""
        form = self.random.choices(["name", "wheel", "sdist", "folder", "git"], [5, 1, 1, 3, 2])[0]
        if form == "name":
            return name + extras + self.random.choice(RANGES)
        if form in ("wheel", "sdist"):
            make = self.shop.wheel if form == "wheel" else self.shop.sdist
            file = make(self.main.folder / "loose", name, "1.7", "loose", self.needs(name))
            place = f"{self.main.url}/loose/{file.name}" if self.maybe(0.5) else file.as_uri()
        else:
            place = self.repository(name, form)
        return f"{name}{extras} @ {place}" if extras or self.maybe(0.5) else place

    def repository(self, name, form):
        """Its `[tool.uv.sources]` may say where liba or libb comes from."""
        root, library = (
            self.machine.root / f"repository-{name}",
            NEEDS[name][-1 if name == "plug" else 0],
        )
        how = self.random.choice(
            ["", "workspace", "path", "editable", "git", "url", "index", "file"]
        )
        beside = self.machine.root / f"own-{name}" if how == "git" else root / library
        self.shop.folder(
            beside, library, "1.6", "beside", self.needs(library), static=self.maybe(0.6)
        )
        wheel = self.shop.wheel(self.main.folder / name, library, "1.6", "placed")
        self.shop.wheel(root / "dist", library, "1.6", "in dist")
        entry = {
            "workspace": "workspace = true",
            "path": f'path = "../{library}"',
            "editable": f'path = "../{library}", editable = true',
            "git": f'git = "{beside.as_uri()}"',
            "url": f'url = "{self.main.url}/{name}/{wheel.name}"',
            "index": 'index = "own"',
            "file": f'path = "../dist/{wheel.name}"',
        }.get(how)
        table = f"[tool.uv.sources]\n{library} = {{ {entry} }}\n" if how else ""
        if how == "index":
            table += (
                f'[[tool.uv.index]]\nname = "own"\nurl = "{self.other.simple}"\nexplicit = true'
            )
        if how == "git":
            self.shop.commit(beside)
        if how == "workspace":
            members = f'[tool.uv.workspace]\nmembers = ["{name}", "{library}"]\n'
            is_above = self.maybe(0.5)
            (root / "pyproject.toml").write_text(members + table * is_above)
            table *= not is_above
        needs = [library, *(need for need in self.needs(name) if library not in need)]
        # In a git URL's project with dynamic metadata, uv heeds the table only from its second run.
        static = self.maybe(0.6) or (form == "git" and how != "")
        self.shop.folder(root / name, name, "1.7", form, needs, static=static, more=table)
        if form == "git":
            return f"{self.shop.commit(root)}#subdirectory={name}"
        self.has_a_folder = True
        return (root / name).as_uri()

    def arguments(self):
        words = [self.source("app"), "--python", BASE_PYTHON]
        if self.maybe(0.25):
            words += ["--with", self.source("plug")]
        elif self.maybe(0.25):
            lines = [self.source("plug") + self.random.choice(MARKERS), "libb<2  # via plug"]
            lines += ["app>=1"] * self.maybe(0.5) + ["--pre"] * self.maybe(0.05)
            (self.machine.work / "plugins.txt").write_text("\n".join(lines))
            words += ["--with-requirements", "plugins.txt"]
        words += ["--index", self.other.simple] * self.maybe(0.15)
        return words + ["--exclude-newer", "2021-03-01"] * self.maybe(0.1)

    def configure(self):
        places = {"other": self.other.simple, "links": self.links, "work": self.machine.work}
        (self.machine.work / "below.txt").write_text("libb<1.5")
        (self.machine.work / "libb.txt").write_text("libb")
        lines = {}
        for line, variable in self.random.sample(SETTINGS, self.random.choice([0, 1, 2, 2, 3, 4])):
            if "lowest-direct" in line and self.has_a_folder:
                continue
            if variable and self.maybe(0.5):
                self.machine.env[variable[0]] = variable[1].format(**places)
            else:
                for key, place in places.items():
                    line = line.replace(f"{{{key}}}", str(place))
                lines[line.split()[0]] = line
        networks.configure(self.machine, "uv", "\n".join(lines.values()))
        return [*lines.values(), *(f"{k}={v}" for k, v in self.machine.env.items() if "UV_" in k)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(CASES))
def test_the_same_files_or_a_refusal_that_names_its_cause(machine, git, seed, record_property):
    networks.clear_settings(machine)
    main, other = (networks.Index(machine.root / name) for name in ("main", "other"))
    for server in main, other:
        machine.servers.enter_context(server).listed = "*"
    machine.env |= {"UV_DEFAULT_INDEX": main.simple, "UV_TOOL_BIN_DIR": str(machine.user / "bin")}
    (case := Case(machine, seed, main, other)).publish()
    arguments, settings, shop = case.arguments(), case.configure(), case.shop

    theirs = machine.run(system.UV, "tool", "install", *arguments, status=None)
    built_by_uv = shop.builds()
    ours = machine.moorage("install", *arguments, status=None)
    story = "\n".join(map(str, [arguments, *settings, "uv:", theirs.stderr, "we:", ours.stderr]))
    if (
        re.search("attempted to build `app`|for `app` is disabled", theirs.stderr)
        and not built_by_uv
    ):
        assert not [label for label in shop.builds() if label.startswith("app")], story
    if not ours.returncode and any(words in theirs.stderr for words in TOLERATED):
        return record_property("outcome", "deliberate")
    if theirs.returncode or ours.returncode:
        assert ours.returncode == 1 and "error: " in ours.stderr, story
        assert theirs.returncode or any(words in ours.stderr for words in DELIBERATE), story
        return record_property("outcome", "both refuse" if theirs.returncode else "deliberate")
    installed = shop.installed(machine.user / ".local/share/uv/tools/app")
    assert shop.installed(machine.active("app")) == installed != [], story
    record_property("outcome", "the same")

    shop.builds()
    check = machine.moorage("update", "app", "--check", status=None)
    assert not shop.builds(), story
    story += f"\ncheck:\n{check.stdout}{check.stderr}"
    # Updates go past a version that was named, and a check passes over sdists that it never built.
    if not (case.has_sdists or "==1.0" in arguments[0]):
        assert check.stdout.startswith("app "), story
    assert not check.returncode or "==1.0" in arguments[0], story
    return None
