"""A publisher, with a machine and keys of their own."""

import json
import os
import shutil
import time

from support import wheels
from support.machine import Machine, wait_for


class Publisher:
    def __init__(self, root, snapshots=None):
        self.machine = Machine(root / "publisher", snapshots=snapshots)
        self.folder = root / "served"
        self._note(self.once("init", lambda: self.release("init", "--no-ship-python")).stdout)

    def start_anew(self, *options, at=None):
        """With a repository that `init` makes with these options."""
        shutil.rmtree(self.folder), shutil.rmtree(self.keys)
        self.folder = at or self.folder
        self._note(self.release("init", *options).stdout)

    def _note(self, made):
        self.fingerprint = made.partition("Fingerprint: ")[2].split()[0]
        self.keys = next(self.machine.home.glob("release-keys/*"))

    def once(self, key, step):
        return self.machine.snapshots.once(key, [self.machine.root, self.folder], step)

    def release(self, verb, *arguments, **options):
        return self.machine.moorage("release", verb, self.folder, *arguments, **options)

    def publish(self, wheel, *arguments, **options):
        """With no trial, so that a broken release reaches its users.

        For tests that never bootstrap, an empty wheel is installer enough, and much quicker.
        """
        hollow = wheels.write(self.machine.work, "moorage-core", "0", {"hollow.py": ""})
        return self.release(
            "publish", wheel, "--installer", hollow, "--no-trial", *arguments, **options
        )


def make_due(machine, app):
    """As if the interval had passed."""
    long_ago = time.time() - 100 * 3600
    for name in "next-check", "last-check":
        if (file := machine.home / "apps" / app / name).exists():
            os.utime(file, (long_ago, long_ago))


def check_now(machine, app, traceback=None, **env):
    """Run the check that a launch would start, and wait for it."""
    make_due(machine, app)
    env = {"MOORAGE_UPDATES": None, **env}
    return machine.moorage("update", "--scheduled", app, env=env, status=None, traceback=traceback)


def wait_for_the_updater(machine, app, text):
    log = machine.home / "apps" / app / "update.log"
    wait_for(lambda: log.exists() and text in log.read_text(), 240)


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def install_by_script(machine, url, *arguments, shell="sh", **options):
    """As a user's one line does."""
    script = machine.run("curl", "-fsSL", f"{url}/install.sh").stdout
    return machine.run(*shell.split(), "-s", url, *arguments, input=script, **options)
