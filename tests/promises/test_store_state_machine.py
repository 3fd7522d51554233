"""Any order of commands and processes, against the real store, beside a model of a few lines.

STATE_MACHINE_EXAMPLES=200 runs more than CI does.
"""

import itertools
import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from support import wheels
from support.machine import Machine
from support.toy import Toy, whole

EXAMPLES = int(os.environ.get("STATE_MACHINE_EXAMPLES", 5))
KEEP = 1
folders = st.sampled_from(["a", "b"])
picks = st.integers(0, 5)
ADDED, SHIPPED = ["notes.db", "log"], "table.txt"  # in a dependency that all builds have
WRITE = "import lib; Path(lib.__file__).with_name({name!r}).write_text({text!r})"


class Store(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.machine = Machine(root)
        self.toy = Toy(self.machine)
        files = {"lib/__init__.py": "", f"lib/{SHIPPED}": "shipped"}
        self.library = wheels.write(self.toy.wheels, "lib", "1.0", files)
        self.versions = (f"{number}.0" for number in itertools.count(1))
        self.installed = []
        self.activated = []  # the active version last
        self.way_back = []  # the same, less what was rolled back from
        self.running = []  # (process, version)
        self.pins = {}
        self.lately_pinned = set()  # (folder, version)
        self.texts = (f"text {number}" for number in itertools.count())
        self.written = set()  # what the program has put into its builds, and not replaced itself
        self.in_the_active = set()  # the names of files that it has added, which must go on

    def teardown(self):
        try:
            for process, _ in self.running:
                process.communicate("\n")
            self.machine.moorage("uninstall", "toy")
            assert self.written <= set(self.files().values())
        finally:
            self.machine.close()

    def folder(self, name):
        (path := self.machine.work / name).mkdir(exist_ok=True)
        return path

    def wheel(self, version, **options):
        return self.toy.wheel(version, requires=[f"lib @ {self.library.as_uri()}"], **options)

    def files(self):
        """The text of each file that the program may write, in all builds and in `kept/`."""
        found = (
            p for name in [*ADDED, SHIPPED] for p in self.machine.home.glob(f"*/**/lib/{name}")
        )
        return {path: path.read_text() for path in found if "cache" not in path.parts}

    def applies_in(self, folder):
        return self.pins.get(folder, self.activated[-1])

    def activate(self, version):
        self.activated.append(version)
        self.way_back = [*(other for other in self.way_back if other != version), version]

    def forget_unneeded(self, keep, *, past_pins=True):
        """Promise 4, both halves."""
        recent = [v for v in dict.fromkeys(reversed(self.activated)) if v in self.installed]
        needed = {*recent[: 1 + keep], *self.pins.values(), *(v for _, v in self.running)}
        needed |= {version for _, version in self.lately_pinned if past_pins}
        self.installed = [version for version in self.installed if version in needed]
        self.lately_pinned = {pin for pin in self.lately_pinned if pin[1] in self.installed}

    @initialize()
    def install(self):
        self.machine.home.mkdir()
        (self.machine.home / "config.toml").write_text(f"updates.keep = {KEEP}")
        self.installed.append(version := next(self.versions))
        self.machine.moorage("install", self.wheel(version))
        self.activate(version)

    @rule()
    def update(self):
        self.installed.append(version := next(self.versions))
        self.machine.moorage("update", "toy", "--from", self.wheel(version))
        self.activate(version)
        self.forget_unneeded(KEEP)

    @rule()
    def install_without_switching(self):
        self.installed.append(version := next(self.versions))
        self.machine.moorage("install", "--no-switch", self.wheel(version))

    @rule()
    def update_to_one_that_cannot_start(self):
        """Promise 5, and the second half of promise 10."""
        spoil = "; ".join(WRITE.format(name=name, text="spoilt") for name in [*ADDED, SHIPPED])
        broken = self.wheel(next(self.versions), at_import=f"{spoil}; 1 / 0")
        before = self.files()
        self.machine.moorage("update", "toy", "--from", broken, status=1, traceback="quoted")
        assert self.files() == before

    @rule(folder=folders, name=st.sampled_from([*ADDED, SHIPPED]))
    def write_beside_the_code(self, folder, name):
        version, before = self.applies_in(folder), self.files()
        code = WRITE.format(name=name, text=(text := next(self.texts)))
        self.toy.run(code, cwd=self.folder(folder))
        build = next(b for b in self.machine.builds("toy") if b.name.startswith(f"{version}-"))
        path = self.toy.file("lib", build) / name
        assert self.files() == before | {path: text}
        self.written = self.written - {before.get(path)} | {text}
        if version == self.activated[-1] and name in ADDED:
            self.in_the_active.add(name)

    @rule(pick=picks)
    def use(self, pick):
        version = self.installed[pick % len(self.installed)]
        self.machine.moorage("use", version, "--app", "toy")
        self.activate(version)

    @rule()
    def rollback(self):
        earlier = [version for version in self.way_back[:-1] if version in self.installed]
        self.machine.moorage("rollback", "toy", status=0 if earlier else 1)
        if earlier:
            del self.way_back[self.way_back.index(earlier[-1]) :]
            self.activate(earlier[-1])

    @rule(keep=st.integers(0, 2))
    def prune(self, keep):
        self.machine.moorage("prune", "--app", "toy", "--keep", keep)
        self.forget_unneeded(keep, past_pins=keep > 0)

    @rule(folder=folders, pick=picks)
    def pin(self, folder, pick):
        self.pins[folder] = self.installed[pick % len(self.installed)]
        self.machine.moorage("pin", self.pins[folder], "--app", "toy", cwd=self.folder(folder))
        self.lately_pinned.add((folder, self.pins[folder]))

    @precondition(lambda self: self.pins)
    @rule(pick=picks, by_hand=st.booleans())
    def unpin(self, pick, by_hand):
        version = self.pins.pop(folder := sorted(self.pins)[pick % len(self.pins)])
        if by_hand:
            (self.folder(folder) / ".moorage.toml").unlink()
        else:
            self.machine.moorage("unpin", "--app", "toy", cwd=self.folder(folder))
            self.lately_pinned.discard((folder, version))

    @rule(folder=folders)
    def launch(self, folder):
        self.running.append((self.toy.hold(cwd=self.folder(folder)), self.applies_in(folder)))

    @precondition(lambda self: self.running)
    @rule(pick=picks)
    def exit(self, pick):
        """Promise 1."""
        process, version = self.running.pop(pick % len(self.running))
        assert process.communicate("\n") == (whole(version), "")

    @precondition(lambda self: self.running)
    @rule(pick=picks)
    def kill(self, pick):
        process, _ = self.running.pop(pick % len(self.running))
        process.kill()
        process.communicate()

    @invariant()
    def exactly_the_expected_versions_are_installed(self):
        assert sorted(self.toy.installed) == sorted(self.installed)

    @invariant()
    def nothing_that_the_program_wrote_is_lost(self):
        """Promise 10."""
        assert self.written <= set(self.files().values())
        assert self.in_the_active <= {path.name for path in self.toy.file("lib").iterdir()}
        for path in self.machine.home.glob(f"cache/**/lib/{SHIPPED}"):
            assert path.read_text() == "shipped"

    @invariant()
    def a_launch_gets_the_whole_version_that_applies(self):
        """Promises 2 and 3."""
        for folder in ["unpinned", *self.pins]:
            launch = self.machine.run("toy", "all", cwd=self.folder(folder))
            assert (launch.stdout, launch.stderr) == (whole(self.applies_in(folder)), "")


@pytest.mark.slow
def test_the_promises_hold_in_any_order(machine):
    numbers = itertools.count()
    run_state_machine_as_test(
        lambda: Store(machine.root / str(next(numbers))),
        settings=settings(
            max_examples=EXAMPLES,
            stateful_step_count=30,
            phases=[Phase.generate],  # shrinking would take hours
            suppress_health_check=list(HealthCheck),
        ),
    )
