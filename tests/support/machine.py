"""A scratch machine: its own home, bin folder and working folder, and real commands to run."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from support import wheels

# Keys, servers and folders of the person who runs the tests must never reach one.
FOREIGN = re.compile(
    r"(MOORAGE|OPENAI|ANTHROPIC|OLLAMA|XDG|PYTHON|PIPX|UV_TOOL|UV_CACHE|GIT_(DIR|WORK|INDEX)).*"
    r"|CI|VIRTUAL_ENV|EDITOR|VISUAL|NO_COLOR|FORCE_COLOR|COLUMNS|LINES|.*_API_KEY"
)
CHECKOUT_MOORAGE = Path(sys.prefix, "bin", "moorage")
BASE_PYTHON = Path(sys._base_executable)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


class Machine:
    """`moorage` is the checkout's copy until `install_moorage` puts one behind the launcher."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.home = self.root / "moorage home"
        self.bin = self.root / "bin"
        self.work = self.root / "work"
        self.user = self.root / "user"
        for folder in self.bin, self.work, self.user:
            folder.mkdir(parents=True)
        self.env = {key: value for key, value in os.environ.items() if not FOREIGN.fullmatch(key)}
        self.env |= {
            "HOME": str(self.user),
            "MOORAGE_HOME": str(self.home),
            "MOORAGE_BIN_DIR": str(self.bin),
            "MOORAGE_UPDATES": "off",
            "PATH": os.pathsep.join([str(self.bin), str(BASE_PYTHON.parent), os.defpath]),
        }
        self.started = []
        self.servers = contextlib.ExitStack()  # closed with the machine

    def command(self, name):
        if name == "moorage" and not (self.bin / name).exists():
            return str(CHECKOUT_MOORAGE)
        return str(name)

    def start(self, name, *arguments, env=None, cwd=None, **options):
        """Start a command. In `env`, None removes a variable."""
        merged = self.env | (env or {})
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            [self.command(name), *map(str, arguments)],
            env={key: str(value) for key, value in merged.items() if value is not None},
            cwd=cwd or self.work,
            **{"text": True, "start_new_session": True, **pipes, **options},
        )
        self.started.append(process)
        return process

    def run(self, name, *arguments, status=0, input=None, **options):
        """Run a command to its end and check its exit status, unless `status` is None."""
        if input is None:
            options.setdefault("stdin", subprocess.DEVNULL)
        process = self.start(name, *arguments, **options)
        stdout, stderr = process.communicate(input, timeout=400)
        self.started.remove(process)
        transcript = f"$ {name} {arguments} -> {process.returncode}\n{stdout}{stderr}"
        assert status in (None, process.returncode), transcript
        assert name != "moorage" or "error: " in stderr or "Traceback" not in stderr, transcript
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def moorage(self, *arguments, **options):
        return self.run("moorage", *arguments, **options)

    def install_moorage(self, version, edits=None):
        """Install, or update to, this checkout's code under another version number."""
        wheel = wheels.moorage(self.root / "wheels", version, edits)
        return self.moorage("setup", "--no-start", "--from", wheel)

    def builds(self, app="moorage"):
        manifests = self.home.glob(f"apps/{app}/versions/*/manifest")
        return sorted(manifest.parent for manifest in manifests)

    def versions(self, app="moorage"):
        return [build.name.rpartition("-")[0] for build in self.builds(app)]

    def active(self, app="moorage"):
        return (self.home / "apps" / app / "current").resolve(strict=True)

    def close(self):
        """End what was started here, also what has detached itself since."""
        self.servers.close()
        for process in self.started:
            if process.poll() is None:
                process.kill()
            process.wait()
            for pipe in process.stdout, process.stderr:
                if pipe:
                    pipe.close()
        for process in psutil.process_iter():
            try:
                if process.pid != os.getpid() and process.environ().get("HOME") == str(self.user):
                    process.send_signal(signal.SIGKILL)
            except psutil.Error:
                continue
