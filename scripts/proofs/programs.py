"""Promise 9: what works under `uv tool` works under Moorage. The jobs are in programs.toml."""

import collections
import contextlib
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import NamedTuple

import pexpect
import pyte

from support.machine import BASE_PYTHON, Machine
from support.servers import Files, free_port
from support.system import UV

CATALOGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
SHELL_FUNCTIONS = Path(__file__).with_suffix(".sh")
SYSTEM_PYTHON = shutil.which("python3", path=os.defpath) or BASE_PYTHON
WORKS = "works"
JOB_SECONDS = 240
# Programs change, and a job may stop fitting. Past this share, too little was compared.
MOST_UNJUDGED = 0.1
SETTINGS = {
    "LC_ALL": "C.UTF-8",
    "TERM": "xterm",
    "AWS_EC2_METADATA_DISABLED": "true",
    "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


class Outcome(NamedTuple):
    verdict: str
    version: str
    commands: set[str]
    transcript: str = ""


def main(names):
    if unknown := set(names) - CATALOGUE.keys():
        return f"error: no program {', '.join(unknown)}; there are {', '.join(CATALOGUE)}"
    names, start = names or list(CATALOGUE), time.monotonic()
    print("| Program | Version | Kind | uv tool | Moorage |\n|---|---|---|---|---|", flush=True)
    counts = collections.Counter()
    with multiprocessing.Pool(os.cpu_count()) as pool:
        for name, theirs, ours in pool.imap(compare, names):
            row = name, theirs.version, CATALOGUE[name]["kind"], theirs.verdict, ours.verdict
            print("|", " | ".join(row), "|", flush=True)
            for installer, outcome in ("uv tool", theirs), ("Moorage", ours):
                if outcome.transcript:
                    print(f"{name} under {installer}:\n{outcome.transcript}", file=sys.stderr)
            counts["unjudged"] += theirs.verdict != WORKS
            counts["failed"] += theirs.verdict == WORKS != ours.verdict
    print(
        f"\n{len(names)} programs in {time.monotonic() - start:.0f} s. "
        f"{len(names) - counts['unjudged']} work under uv tool, "
        f"and {counts['failed']} of those fail under Moorage."
    )
    if counts["unjudged"] > len(names) * MOST_UNJUDGED:
        return "error: too many fail under uv tool; check the index, or mend their jobs"
    return bool(counts["failed"])


def compare(name):
    theirs, ours = try_out(name, install_with_uv), try_out(name, install_with_moorage)
    if theirs.verdict == ours.verdict == WORKS:
        if missing := theirs.commands - ours.commands:
            ours = ours._replace(verdict=f"lacks {', '.join(sorted(missing))}")
        elif ours.version != theirs.version:
            ours = ours._replace(verdict=f"took {ours.version}")
    return name, theirs, ours


def try_out(name, install):
    program, version, commands = CATALOGUE[name], "", set()
    python = SYSTEM_PYTHON if program.get("system_python") else BASE_PYTHON
    with scratch_machine() as machine:
        try:
            step = "install"
            prefix = install(machine, name, python)
            version, commands = version_in(prefix, name), set(os.listdir(machine.bin))
            step = "job"
            do_job(machine, program, prefix)
            if install is install_with_moorage:
                step = "doctor"
                machine.moorage("doctor")
        except (AssertionError, subprocess.TimeoutExpired) as error:
            return Outcome(f"{step} fails", version, commands, str(error)[-3000:])
    return Outcome(WORKS, version, commands)


@contextlib.contextmanager
def scratch_machine():
    # Whoever runs this may have keys for a cloud, an agent or a desktop, which a job must not use.
    theirs = ("AWS_", "SSH_", "DBUS_", "TWINE_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(theirs)}
    with (
        tempfile.TemporaryDirectory(prefix="moorage-programs-") as root,
        contextlib.closing(Machine(root, env=env)) as machine,
    ):
        # The base Python's own folder may hold copies of the programs, which would do their jobs.
        for folder in "python", "tmp":
            (machine.root / folder).mkdir()
        for name in "python", "python3":
            (machine.root / "python" / name).symlink_to(BASE_PYTHON)
        path = f"{machine.bin}:{machine.root}/python:{os.defpath}"
        machine.env |= SETTINGS | {"PATH": path, "TMPDIR": str(machine.root / "tmp")}
        yield machine


def install_with_uv(machine, name, python):
    tools = machine.root / "tools"
    places = {"UV_TOOL_DIR": tools, "UV_TOOL_BIN_DIR": machine.bin}
    options = "--system-certs", "--no-cache", "--python", python
    machine.run(UV, "tool", "install", *options, name, env=places)
    return tools / name


def install_with_moorage(machine, name, python):
    machine.moorage("install", "--python", python, name)
    return machine.home / "apps" / name / "current"


def version_in(prefix, name):
    for folder in prefix.glob("lib/*/site-packages/*.dist-info"):
        package, _, version = folder.stem.rpartition("-")
        if package.lower().replace("_", "-") == name:
            return version
    raise AssertionError(f"{name} is not in {prefix}")


def do_job(machine, program, prefix):
    for name, text in program.get("files", {}).items():
        (machine.work / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.work / name).write_text(text)
    (script := machine.root / "job.sh").write_text(SHELL_FUNCTIONS.read_text() + program["job"])
    with Files(machine.work) as server:
        env = {"SERVED": server.url, "PORT": str(free_port()), "APP_BIN": f"{prefix}/bin"}
        if not program.get("uses_index"):
            # As a proxy it serves nothing, so a look for news or updates ends here.
            proxy = {"http_proxy": server.url, "https_proxy": server.url, "no_proxy": "127.0.0.1"}
            env |= proxy | {key.upper(): value for key, value in proxy.items()}
        if "keys" in program:
            run_on_a_terminal(machine, script, env, program["keys"])
        else:
            run_plainly(machine, script, env)


def run_plainly(machine, script, env):
    # A file, since a server that a job leaves behind would hold a pipe open.
    with open(log := machine.root / "job.log", "w") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        status = machine.start("bash", script, env=env, **streams).wait(JOB_SECONDS)
    assert status == 0, log.read_text(errors="replace")


def run_on_a_terminal(machine, script, env, keys):
    screen = pyte.Screen(100, 30)
    stream, deadline = pyte.ByteStream(screen), time.monotonic() + JOB_SECONDS

    def shown():
        return "\n".join(map(str.rstrip, screen.display)).rstrip()

    def until(condition):
        while not condition():
            assert time.monotonic() < deadline and not job.flag_eof, shown()
            with contextlib.suppress(pexpect.TIMEOUT, pexpect.EOF):
                stream.feed(job.read_nonblocking(1 << 16, timeout=1))

    options = {"env": machine.env | env, "cwd": machine.work, "dimensions": (30, 100)}
    with pexpect.spawn(shutil.which("bash"), [str(script)], **options) as job:
        for awaited, typed in keys:
            until(lambda awaited=awaited: awaited in shown())
            job.send(typed)
        until(lambda: job.flag_eof)
        assert job.wait() == 0, shown()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
