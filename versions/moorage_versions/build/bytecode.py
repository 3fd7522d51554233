"""Give a build's modules their bytecode: from the cache, or compiled, or as its trial wrote it.

Compiling all of a large program takes longer than the rest of its install, and most of it is
never imported. So there the trial compiles what a start needs, and Python the rest on first use.

A cache entry is named `<source's path and hash>.<its own hash>`, and is hard-linked into builds.
"""

import contextlib
import hashlib
import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import system as launcher
from moorage_versions.base import system
from moorage_versions.base.files import delete
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.store import records
from moorage_versions.store.records import File, hash_of

# Checked by the source's hash, since times differ once the cache has been wiped. Importing sets
# the true file name. Files that are no valid Python, such as templates, go without.
_COMPILER = """
import marshal, os, sys
from importlib.util import MAGIC_NUMBER, source_hash
paths = os.fsdecode(sys.stdin.buffer.read()).split("\\0")
for source, target in zip(paths[::2], paths[1::2]):
    with open(source, "rb") as file:
        text = file.read()
    try:
        with open(target, "rb") as file:
            body = file.read()[16:]  # the trial wrote it, and only the header changes
    except FileNotFoundError:
        try:
            name = os.path.basename(source)
            body = marshal.dumps(compile(text, name, "exec", dont_inherit=True))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    with open(target, "wb") as file:
        file.write(MAGIC_NUMBER + b"\\3\\0\\0\\0" + source_hash(text) + body)
"""
# Python passes over a file with a wrong header, but stops at a wrong body.
_CHECKER = """
import marshal, sys
from importlib.util import MAGIC_NUMBER
for path in sys.stdin.buffer.read().split(b"\\0"):
    try:
        with open(path, "rb") as file:
            if file.read(16).startswith(MAGIC_NUMBER):
                marshal.loads(file.read())
    except (EOFError, ValueError, TypeError, SystemError):
        sys.stdout.buffer.write(path + b"\\0")
    except OSError:
        pass
"""
_MODULES_PER_PROCESS = 12
SMALL_BYTES = 400_000  # this much source takes about a tenth of a second


class Module(NamedTuple):
    source: File
    target: str
    entry: str  # its path in the cache, but for its own hash


def from_cache(
    home: Home, build: Path, python: Interpreter, files: list[File]
) -> tuple[list[File], list[Module]]:
    """Gives the linked files, with the hashes that they ought to have, and the other modules."""
    folder = home.cache / "bytecode" / f"{python.cache_tag}-{python.magic}"
    folder.mkdir(parents=True, exist_ok=True)
    cached = dict(name.partition(".")[::2] for name in os.listdir(folder))
    site = f"{system.site_packages(build)}{os.sep}"
    added, missing, made = [], [], set()
    for source in {file.path: file for file in files}.values():
        parent, _, name = source.path.rpartition(os.sep)
        target = path_of(source, python)
        if not (name.endswith(".py") and source.path.startswith(site)):
            continue
        key = hashlib.sha256(os.fsencode(source.path[len(site) :] + source.hash)).hexdigest()[:32]
        if key in cached and parent not in made:
            os.makedirs(parent + "/__pycache__", exist_ok=True)
            made.add(parent)
        try:
            os.link(f"{folder}/{key}.{cached[key]}", target)
            added.append(File(target, cached[key], ""))
        except (KeyError, OSError):
            missing.append(Module(source, target, f"{folder}/{key}"))
    return added, missing


def path_of(source: File, python: Interpreter) -> str:
    parent, _, name = source.path.rpartition(os.sep)
    return os.path.join(parent, "__pycache__", f"{name.removesuffix('.py')}.{python.cache_tag}.pyc")


def without_replaced(damaged: list[File]) -> list[File]:
    """Python writes a new file, which the cache does not share, when a source has been changed."""
    return [
        file
        for file in damaged
        if not (records.is_cached_bytecode(file.path) and os.path.exists(file.path))
        or os.stat(file.path).st_nlink > 1
    ]


def split(modules: list[Module]) -> tuple[list[Module], list[Module]]:
    """Those to compile now, and those to leave to the trial. Our own never write bytecode."""
    sizes = itertools.accumulate(os.path.getsize(module.source.path) for module in modules)
    if all(size <= SMALL_BYTES for size in sizes):
        return modules, []
    return [m for m in modules if not m.source.package], [m for m in modules if m.source.package]


def add(python: Interpreter, modules: list[Module]) -> list[File]:
    """Compile those that have no bytecode yet, and put all into the cache."""
    for folder in {os.path.dirname(module.target) for module in modules}:
        os.makedirs(folder, exist_ok=True)
    _compile(python, [(module.source.path, module.target) for module in modules])
    added = [File(m.target, hash_of(m.target), "") for m in modules if os.path.exists(m.target)]
    entries = {module.target: module.entry for module in modules}
    for file in added:
        with contextlib.suppress(OSError):  # another build got there first
            os.link(file.path, f"{entries[file.path]}.{file.hash}")
    return added


def unloadable(build: Path) -> list[File]:
    """The damaged ones among the files that Python has written since, which no RECORD lists."""
    listed = {file.path for file in records.of_build(str(build))}
    found = map(str, system.site_packages(build).glob("**/__pycache__/*.pyc"))
    if not (paths := [path for path in found if path not in listed]):
        return []
    command = [launcher.base_python(str(system.python(build))), "-I", "-S", "-c", _CHECKER]
    with contextlib.suppress(OSError):  # a lost Python is a finding of its own
        done = subprocess.run(command, input=os.fsencode("\0".join(paths)), capture_output=True)
        return [File(path, "", "") for path in os.fsdecode(done.stdout).split("\0") if path]
    return []


def evict(home: Home, file: File) -> None:
    for entry in home.cache.glob(f"bytecode/*/*.{file.hash}"):
        delete(entry)


def _compile(python: Interpreter, jobs: list[tuple[str, str]]) -> None:
    jobs.sort(key=lambda job: -os.path.getsize(job[0]))  # so that the processes end together
    count = min(os.cpu_count() or 1, -(-len(jobs) // _MODULES_PER_PROCESS))

    def work(index: int) -> subprocess.CompletedProcess[bytes]:
        paths = os.fsencode("\0".join(path for job in jobs[index::count] for path in job))
        command = [python.path, "-I", "-S", "-Wignore", "-c", _COMPILER]
        return subprocess.run(command, input=paths, capture_output=True)

    with ThreadPoolExecutor(count or 1) as pool:
        for done in pool.map(work, range(count)):
            if done.returncode:
                said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise Failure(f"cannot write bytecode: {said or 'the compiler was killed'}")
