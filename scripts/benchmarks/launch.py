"""What the launcher adds to a start."""

import contextlib

from benchmarks.timing import launch, medians, row
from benchmarks.tools import Pipx, UvTool, Uvx
from support import wheels

RUNS = 400


def measure(machine):
    for version in "1.0", "2.0":
        files = {"toy.py": "import os\ndef main(): pass\ndef leave(): os._exit(0)"}
        commands = {"toy": "toy:main", "leave": "toy:leave"}
        wheel = wheels.write(machine.root, "toy", version, files, commands=commands)
        machine.moorage("install", wheel)
    machine.moorage("install", "ruff")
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
        "Moorage": (launch(env, ours), "2 ms"),
        "Moorage, automatic updates on": (launch(automatic, ours), "the same"),
        "Moorage, `+VERSION` of another build": (launch(env, ours, "+1.0"), "3 ms more"),
        "Moorage, a folder's pin of another build": (launch_in(pinned, env, ours), "3 ms more"),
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
    both = medians(launch(env, machine.bin / "ruff", "-V"), launch(env, binary, "-V"), runs=RUNS)
    yield _added("Added to a direct start of a binary (ruff)", *both, "3 ms")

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
