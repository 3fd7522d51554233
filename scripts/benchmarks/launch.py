"""What the launcher adds to a start."""

import contextlib

from benchmarks.timing import launch, medians, row
from benchmarks.tools import Pipx, UvTool, Uvx
from support import wheels
from support.machine import Machine

RUNS = 400


def measure(machine):
    """The home's path is as on Linux. `machine`'s has a space, which costs a start of `env`."""
    with contextlib.closing(Machine(machine.root / "plain")) as plain:
        plain.home = plain.root / "home"
        plain.env["MOORAGE_HOME"] = str(plain.home)
        yield from _measure(plain, machine)


def _measure(machine, spaced):
    for version in "1.0", "2.0":
        files = {"toy.py": "import os\ndef main(): pass\ndef leave(): os._exit(0)"}
        commands = {"toy": "toy:main", "leave": "toy:leave"}
        wheel = wheels.write(machine.root, "toy", version, files, commands=commands)
        for each in machine, spaced:
            each.moorage("install", wheel)
    machine.moorage("install", "ruff")
    own = spaced.active() / "wheels"
    machine.moorage("setup", "--no-start", "--from", next(own.iterdir()))
    peers = [kind(machine.root / kind.__name__, None) for kind in (UvTool, Pipx, Uvx)]
    for peer in peers:
        peer.install(wheel)
    env, ours = machine.env, machine.bin / "toy"
    automatic = {key: value for key, value in env.items() if key != "MOORAGE_UPDATES"}

    def peer_launch(peer):
        return launch(peer.machine.env, *peer.starting("toy", wheel))

    (pinned := machine.user / "project").mkdir()
    machine.moorage("pin", "1.0", "--app", "toy", cwd=pinned)
    measures = {
        "Moorage": (launch(env, ours), "1.08x"),
        "Moorage, automatic updates on": (launch(automatic, ours), "the same"),
        "Moorage, `+VERSION` of another build": (launch(env, ours, "+1.0"), "1.10x"),
        "Moorage, a folder's pin of another build": (launch_in(pinned, env, ours), "1.10x"),
        "Moorage, a space in the home's path": (launch(spaced.env, spaced.bin / "toy"), ""),
        "pipx": (peer_launch(peers[1]), ""),
        "uvx": (peer_launch(peers[2]), ""),
    }
    direct, *others = medians(peer_launch(peers[0]), *(m for m, _ in measures.values()), runs=RUNS)
    for (name, (_, target)), seconds in zip(measures.items(), others, strict=True):
        yield _added(f"Added to a direct start (`uv tool`): {name}", seconds, direct, target)

    # The launcher makes Python's exit quicker, which hides part of what it costs at the start.
    leaving = (launch(one.env, one.bin / "leave") for one in (machine, peers[0].machine))
    yield _added("Added before the program's first line", *medians(*leaving, runs=RUNS), "")

    binary = machine.active("ruff") / "bin/ruff"
    ways = launch(env, machine.bin / "ruff", "-V"), launch(env, binary, "-V"), peer_launch(peers[0])
    launched, alone, direct = medians(*ways, runs=RUNS)
    yield row("Added to a binary (ruff) / a direct start", launched - alone, direct, "0.8x")

    python = machine.active("toy") / "bin/python"
    both = medians(
        *(launch(env, python, "-c", code) for code in ("import moorage", "pass")), runs=RUNS
    )
    yield _added("Added by `import moorage`", *both, "2 ms")

    python = (peers[0].machine.bin / "toy").resolve().with_name("python")
    version = launch(env, machine.bin / "moorage", "--version")
    both = medians(version, launch(env, python, "-c", "pass"), runs=RUNS)
    yield row("`moorage --version` / `python -c pass`", *both, "2x")


def launch_in(folder, env, *command):
    def measure():
        with contextlib.chdir(folder):
            return launch(env, *command)()

    return measure


def _added(what, seconds, direct, target):
    result = f"{(seconds - direct) * 1000:+.1f} ms, {seconds / direct:.2f}x"
    return what, result, f"{direct * 1000:.1f} ms", target
