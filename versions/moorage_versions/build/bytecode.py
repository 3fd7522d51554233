"""Give every module of a build its bytecode, compiling only what the cache lacks.

A cache entry is named `<source's path and hash>.<its own hash>`, and is hard-linked into builds.
"""

import contextlib
import hashlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from moorage_versions.base.files import names_in
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.build import contents
from moorage_versions.build.contents import File
from moorage_versions.sources.interpreter import Interpreter

# Checked by the source's hash, since times differ once the cache has been wiped. Importing sets
# the true file name. Files that are no valid Python, such as templates, go without.
_COMPILER = """
import marshal, os, sys
from importlib.util import MAGIC_NUMBER, source_hash
paths = sys.stdin.buffer.read().split(b"\\0")
for source, target in zip(paths[::2], paths[1::2]):
    with open(source, "rb") as file:
        text = file.read()
    try:
        code = compile(text, os.fsdecode(os.path.basename(source)), "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        continue
    with open(target, "xb") as file:
        file.write(MAGIC_NUMBER + b"\\3\\0\\0\\0" + source_hash(text) + marshal.dumps(code))
"""
_MODULES_PER_PROCESS = 12


def add(home: Home, build: Path, python: Interpreter, files: list[File]) -> list[File]:
    """Returns the bytecode files, with the hashes that they ought to have."""
    folder = home.cache / "bytecode" / f"{python.cache_tag}-{python.magic}"
    folder.mkdir(parents=True, exist_ok=True)
    cached = dict(name.partition(".")[::2] for name in names_in(folder))
    site = f"{contents.site_packages(build)}/"
    shipped = {file.path for file in files}
    added, missing, made = [], [], set()
    for source in {file.path: file for file in files}.values():
        parent, _, name = source.path.rpartition("/")
        target = f"{parent}/__pycache__/{name[:-3]}.{python.cache_tag}.pyc"
        if not (name.endswith(".py") and source.path.startswith(site)) or target in shipped:
            continue
        if parent not in made:
            os.makedirs(parent + "/__pycache__", exist_ok=True)
            made.add(parent)
        key = hashlib.sha256(os.fsencode(source.path[len(site) :] + source.hash)).hexdigest()[:32]
        try:
            os.link(f"{folder}/{key}.{cached[key]}", target)
            added.append(File(target, cached[key], ""))
        except (KeyError, OSError):
            missing.append((source.path, target, key))

    _compile(python, [(source, target) for source, target, _ in missing])
    for _, target, key in missing:
        if os.path.exists(target):
            added.append(File(target, contents.hash_of(target), ""))
            with contextlib.suppress(OSError):  # another build got there first
                os.link(target, f"{folder}/{key}.{added[-1].hash}")
    return added


def evict(home: Home, file: File) -> None:
    for entry in home.cache.glob(f"bytecode/*/*.{file.hash}"):
        entry.unlink(missing_ok=True)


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
