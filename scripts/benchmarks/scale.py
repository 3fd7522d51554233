"""Ten times the usual size, beside the usual."""

import itertools

from benchmarks import sessions, updates
from benchmarks.timing import launch, medians, row, timed
from moorage_versions.base.home import Home
from moorage_versions.store import pins as records
from moorage_versions.store.apps import App
from support.machine import Machine
from support.toy import Toy


def measure(machine):
    big, usual = (_store(machine, *size) for size in [(100, 1000), (10, 100)])
    numbers = itertools.count(1000)

    def command(*arguments):
        return lambda store: launch(store.env, machine.bin / "moorage", *arguments)

    def toy(*arguments):
        return lambda store: launch(store.env, store.bin / "toy", *arguments)

    def update(store):
        def once():
            wheel = Toy(store).wheel(f"{next(numbers)}.0")
            return timed(lambda: store.run(machine.bin / "moorage", "install", wheel))

        return once

    measures = {
        "A launch": (toy(), 100),
        "A launch with `+VERSION`": (toy("+5.0"), 50),
        "`versions`": (command("versions", "toy"), 7),
        "`prune`": (command("prune", "--app", "toy"), 7),
        "An update": (update, 7),
    }
    for what, (on, runs) in measures.items():
        both = medians(on(big), on(usual), runs=runs)
        yield row(f"{what}, with 100 versions and 1,000 pins / 10 and 100", *both, "10x or less")
    yield from sessions.listing(machine, 100_000, 10_000, "")
    heavy = {"requires": ["numpy", "pandas"], "at_import": "import pandas", "name": "with-pandas"}
    both = (Toy(machine).wheel(version, **heavy) for version in ("1.0", "2.0"))
    yield from updates.compare(machine, heavy["name"], *both)


def _store(machine, versions, pins):
    store = Machine(machine.root / f"store{versions}")
    for number in range(versions):
        store.run(
            machine.bin / "moorage", "install", "--no-switch", Toy(store).wheel(f"{number}.0")
        )
    builds = store.builds("toy")
    for number in range(pins):
        build = builds[number % versions]
        (pin := store.user / str(number) / ".moorage.toml").parent.mkdir()
        pin.write_text(f'[versions]\ntoy = "{build.name.rpartition("-")[0]}"\n')
        records.add(App(Home(store.home), "toy"), pin, build.name)
    return store
