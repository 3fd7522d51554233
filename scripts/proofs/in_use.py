"""Promises 1 and 4 with real programs, on any system. The jobs are in in_use.toml."""

import contextlib
import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from support import places
from support.machine import Machine, wait_for
from support.model_server import ModelServer
from support.servers import Files

CATALOGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
NATIVE = {".pyd", ".dll", ".so", ".dylib"}


def main(names):
    if unknown := set(names) - CATALOGUE.keys():
        return f"error: no program {', '.join(unknown)}; there are {', '.join(CATALOGUE)}"
    print("| Program | Update | Native libraries | Result |\n|---|---|---|---|", flush=True)
    failed = False
    for name in names or CATALOGUE:
        with (
            tempfile.TemporaryDirectory(prefix="in-use-") as root,
            contextlib.closing(Machine(root)) as machine,
        ):
            try:
                new, native = try_out(machine, name, CATALOGUE[name])
                print(f"| {name} | {CATALOGUE[name]['old']} to {new} | {native} | works |")
            except (AssertionError, subprocess.TimeoutExpired) as error:
                failed = True
                print(f"| {name} | | | fails |\n{str(error)[-3000:]}")
        sys.stdout.flush()
    return failed


def try_out(machine, name, program):
    old, job = program["old"], Job(machine, program)
    machine.moorage("install", f"{name}=={old}")
    job.finish(job.start(), on=old)

    waiting = job.start()
    wait_for(lambda: running(machine, name) == [old])
    machine.moorage("update", name)
    machine.moorage("prune", "--app", name, "--keep", 0)
    (new,) = set(machine.versions(name)) - {old}
    assert running(machine, name) == [old] and waiting.poll() is None
    job.finish(waiting)
    job.finish(job.start(), on=new)

    machine.moorage("rollback", name)
    job.finish(job.start(), on=old)
    machine.moorage("doctor")
    native = sum(path.suffix in NATIVE for path in machine.active(name).glob(f"{places.SITE}/**/*"))
    machine.moorage("uninstall", name)
    assert not any(machine.bin.iterdir()) and not machine.builds(name)
    return new, native


def running(machine, name):
    rows = json.loads(machine.moorage("versions", name, "--json").stdout)
    return [row["version"] for row in rows if row["pids"]]


class Job:
    def __init__(self, machine, program):
        self.machine, self.program = machine, program
        for name, text in program.get("files", {}).items():
            (machine.work / name).parent.mkdir(exist_ok=True)
            (machine.work / name).write_text(text)
        # As a proxy it serves nothing, so a look for news or updates ends here.
        proxy = machine.servers.enter_context(Files(machine.work)).url
        self.env = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
        if program.get("asks_a_model"):
            url = machine.servers.enter_context(ModelServer()).url
            self.env |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "made-up"}

    def start(self):
        return self.machine.start(*self.program["job"], env=self.env, encoding="utf-8")

    def finish(self, process, on=None):
        printed, errors = process.communicate(self.program.get("input", "\n"), timeout=240)
        assert self.program["prints"] in printed, printed + errors
        assert process.returncode == self.program.get("status", 0), printed + errors
        if on:
            said = self.machine.run(self.program["job"][0], "--version", env=self.env).stdout
            assert on in said, said


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
