"""A scratch machine: its own home, bin folder and working folder, and real commands to run."""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from support import places, wheels
from support.snapshots import Snapshots

# Keys, servers and folders of the person who runs the tests must never reach one.
FOREIGN = re.compile(
    r"(MOORAGE|OPENAI|ANTHROPIC|AZURE|OLLAMA|XDG|PYTHON|PIPX|UV_TOOL|UV_CACHE|GIT_(DIR|WORK|INDEX)).*"
    r"|CI|VIRTUAL_ENV|EDITOR|VISUAL|NO_COLOR|FORCE_COLOR|COLUMNS|LINES|.*_API_KEY"
)
MODEL_SETTING = re.compile(r"(OPENAI|ANTHROPIC)_.*|MOORAGE_(MODEL|API|BASE_URL)")
CHECKOUT_MOORAGE = places.script(sys.prefix, "moorage")
BASE_PYTHON = Path(sys._base_executable)
SYSTEM_PATH = os.defpath
if places.IS_WINDOWS:  # with the newest PowerShell, since Wine's own is a dummy
    _SHELL = Path(shutil.which("pwsh") or shutil.which("powershell")).parent
    SYSTEM_PATH = os.pathsep.join([os.environ["SYSTEMROOT"] + "\\System32", str(_SHELL)])
_ENVIRONMENT = dict(os.environ)  # before any test has changed it


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def traceback_in(stderr):
    """Gives "raw" for a crash of the command, and "quoted" for one inside a message."""
    text = os.fsdecode(stderr or "")
    if re.search(r"^(  \+ Exception Group )?Traceback \(", text, re.M):
        return "raw"
    return "quoted" if "Traceback" in text else None


def cache_of_a_first_install(shared):
    """Made once in `shared`, by whichever process asks first."""
    cache = shared / "cache"
    with places.in_turn(shared / "cache.lock"):
        if not cache.exists():
            with (
                tempfile.TemporaryDirectory(dir=shared) as root,
                contextlib.closing(Machine(root, env=_ENVIRONMENT)) as first,
            ):
                first.install_moorage("0")
                (first.home / "cache").rename(cache)
    return cache


class Machine:
    """`moorage` is the checkout's copy until `install_moorage` puts one behind the launcher.

    `shared` is a folder for what the machines of one run need to make only once.
    """

    def __init__(self, root, shared=None, snapshots=None, env=os.environ):
        self.root = Path(root).resolve()
        self.shared, self.snapshots = shared, snapshots or Snapshots()
        self.home = self.root / "moorage home"
        self.bin = self.root / "bin"
        self.work = self.root / "work"
        self.user = self.root / "user"
        for folder in self.bin, self.work, self.user:
            folder.mkdir(parents=True)
        self.env = {key: value for key, value in env.items() if not FOREIGN.fullmatch(key)}
        self.env |= {
            **places.variables_of(self.user),
            "MOORAGE_HOME": str(self.home),
            "MOORAGE_BIN_DIR": str(self.bin),
            "MOORAGE_UPDATES": "off",
            "UV_PYTHON_DOWNLOADS": "never",  # they would come from a server that no test started
            "PATH": os.pathsep.join([str(self.bin), str(BASE_PYTHON.parent), SYSTEM_PATH]),
        }
        self._first_env = dict(self.env)
        self.started = []
        self.patience = 400  # seconds, for a command
        self.servers = contextlib.ExitStack()  # closed with the machine

    def command(self, name):
        if name == "moorage" and not self.stub(name).exists():
            return str(CHECKOUT_MOORAGE)
        if places.IS_WINDOWS:  # which would look at our own PATH
            return shutil.which(name, path=self.env["PATH"]) or str(name)
        return str(name)

    def stub(self, name):
        return self.bin / (name + places.EXE)

    def offer_the_checkout(self):
        """As the command `moorage` on PATH."""
        link = shutil.copy if places.IS_WINDOWS else os.symlink
        link(CHECKOUT_MOORAGE, self.stub("moorage"))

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

    def run(self, name, *arguments, status=0, input=None, traceback=None, **options):
        """Run a command to its end and check its exit status, unless `status` is None.

        A traceback fails the test. Where a program is meant to crash, pass `traceback="raw"`,
        or `traceback="quoted"` if Moorage reports that crash in a message of its own.
        """
        if input is None:
            options.setdefault("stdin", subprocess.DEVNULL)
        process = self.start(name, *arguments, **options)
        stdout, stderr = process.communicate(input, timeout=self.patience)
        self.started.remove(process)
        transcript = f"$ {name} {arguments} -> {process.returncode}\n{stdout}{stderr}"
        assert status in (None, process.returncode), transcript
        assert traceback_in(stderr) in (None, traceback), transcript
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def moorage(self, *arguments, **options):
        return self.run("moorage", *arguments, **options)

    def install_moorage(self, version, edits=None):
        """Install, or update to, this checkout's code under another version number."""
        wheel = wheels.moorage(self.root / "wheels", version, edits)

        def install():
            if not self.builds():
                self.warm_cache()
            return self.moorage("setup", "--no-start", "--from", wheel)

        return self.installing(wheel, install)

    def installing(self, wheel, install):
        """Call `install`, unless an earlier test installed this wheel on a machine as new."""
        changed = {key for key, _ in self.env.items() ^ self._first_env.items()}
        is_new = (
            all(map(MODEL_SETTING.fullmatch, changed))
            and not self.home.exists()
            and not any(any(folder.iterdir()) for folder in [self.bin, self.work, self.user])
        )
        if not is_new:
            return install()
        key = wheel, hashlib.sha256(wheel.read_bytes()).hexdigest()
        return self.snapshots.once(key, [self.home, self.bin, self.user], install)

    def warm_cache(self):
        """Spare the next install of Moorage the downloading and compiling of its dependencies.

        Call it just before that install, since other commands trim the cache. The files are
        copies, so a test may damage them.
        """
        if not self.shared:
            return
        source, target = cache_of_a_first_install(self.shared), self.home / "cache"

        def there_already(folder, names):
            copy = target / os.path.relpath(folder, source)
            return [n for n in names if (copy / n).is_file() or (copy / n).is_symlink()]

        shutil.copytree(source, target, symlinks=True, ignore=there_already, dirs_exist_ok=True)

    def builds(self, app="moorage"):
        manifests = self.home.glob(f"apps/{app}/versions/*/manifest")
        return sorted(manifest.parent for manifest in manifests)

    def versions(self, app="moorage"):
        return [build.name.rpartition("-")[0] for build in self.builds(app)]

    def active(self, app="moorage"):
        current = self.home / "apps" / app / "current"
        return (current.parent / current.read_text() if places.IS_WINDOWS else current).resolve(
            True
        )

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
        self.end_detached()

    def end_detached(self):
        # Until none is left: one may fork as it is killed, and the next test has the same folder.
        wait_for(lambda: not self._kill_detached())

    def _kill_detached(self):
        killed = 0
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("HOME") == str(self.user):
                    process.kill()
                    killed += 1
        return killed
