"""`toy`, a program whose every part says which version it belongs to."""

from functools import partial

from support import places, wheels

MAIN = """
import json, os, subprocess, sys, time
from pathlib import Path

VERSION = "{version}"
{at_import}

def everything(_=None):
    from toy import lazy

    code = "import toy; print(toy.VERSION)"
    child = subprocess.check_output([sys.executable, "-I", "-c", code], text=True).strip()
    data = (Path(__file__).parent / "data.txt").read_text()
    return " ".join([VERSION, lazy.VERSION, data, child])


def main():
    {at_start}
    verb, *rest = sys.argv[1:] or ["--version"]
    if verb in ("wait", "workers", "detach"):
        print("ready", flush=True)
        sys.stdin.readline()
    if verb in ("wait", "all"):
        print(everything())
    elif verb == "workers":
        import multiprocessing

        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(*pool.map(everything, [0]))
    elif verb == "detach":
        code = "import sys, toy; open(sys.argv[1]).read(); print(toy.everything())"
        subprocess.Popen([sys.executable, "-c", code, *rest], start_new_session=True)
    elif verb == "facts":
        facts = dict(argv=sys.argv, path=sys.path, executable=sys.executable, pid=os.getpid())
        print(json.dumps(dict(facts, environ=dict(os.environ), python=sys.version_info[:2])))
    elif verb == "packages":
        from importlib import metadata

        print(*sorted(d.metadata["Name"] + "==" + d.version for d in metadata.distributions()))
    elif verb == "run":
        exec(rest[0], dict(globals(), moorage=__import__("moorage")))
    elif verb == "copy":
        sys.stdout.buffer.write(sys.stdin.buffer.read())
        sys.stderr.write("aside")
        return int(rest[0])
    elif verb == "raise":
        raise ImportError("its own error")
    else:
        print("toy", VERSION)
"""


def wheel(folder, version, *, name="toy", at_import="", at_start="", files=None, **options):
    contents = {
        "toy/__init__.py": MAIN.format(version=version, at_import=at_import, at_start=at_start),
        "toy/lazy.py": f"VERSION = {version!r}",
        "toy/data.txt": version,
    }
    options.setdefault("commands", {name: "toy:main"})
    return wheels.write(folder, name, version, contents | (files or {}), **options)


class Toy:
    """The app `toy` on a scratch machine."""

    def __init__(self, machine):
        self.machine = machine
        self.wheels = machine.root / "wheels"

    def wheel(self, version, **options):
        return wheel(self.wheels, version, **options)

    def install(self, *versions, **options):
        """Install the first and update to each of the others."""
        for version in versions:
            built = self.wheel(version, **options)
            done = self.machine.installing(built, partial(self.machine.moorage, "install", built))
        return done

    def library(self, name, version, *, command=None, folder=None, **options):
        """A dependency or a plugin. Its command prints its name and version."""
        module = name.replace("-", "_")
        files = {f"{module}.py": f"def main(): print({name!r}, {version!r})"}
        commands = {command: f"{module}:main"} if command else None
        return wheels.write(
            folder or self.wheels, name, version, files, commands=commands, **options
        )

    def packages(self, *arguments, **options):
        """What the running program finds installed."""
        return self.machine.run("toy", *arguments, "packages", **options).stdout.split()

    def run(self, code, *arguments, **options):
        """Run Python inside the program, with `moorage` imported."""
        return self.machine.run("toy", *arguments, "run", code, **options)

    def prune(self, *arguments, **options):
        return self.machine.moorage("prune", "--app", "toy", "--keep", 0, *arguments, **options)

    def version(self, *arguments, **options):
        return self.machine.run("toy", *arguments, "--version", **options).stdout.split()[1]

    def hold(self, *arguments, verb="wait", rest=(), **options):
        """Start it, and leave it waiting for a line of input."""
        process = self.machine.start("toy", *arguments, verb, *rest, **options)
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        return process

    @property
    def installed(self):
        return self.machine.versions("toy")

    def file(self, name, build=None):
        return next((build or self.machine.active("toy")).glob(f"{places.SITE}/{name}"))


def whole(version):
    """What `toy wait` prints when its module, lazy import, data and child are all `version`."""
    return " ".join([version] * 4) + "\n"


def damage(path, content=b"\0 damaged"):
    """In place, as a failing disk would, so every hard link to the file has it too."""
    mode = path.stat().st_mode
    path.chmod(0o600)
    path.write_bytes(content)
    path.chmod(mode)
