"""Projects with a real build backend, which says when it has run. Each tells where it came from."""

import json
import shutil
import subprocess

from support import wheels

BACKEND = """
import os, shutil
with open({log!r}, "a") as log:
    print({label!r}, file=log)
def build_wheel(folder, config_settings=None, metadata_directory=None):
    (wheel,) = [name for name in os.listdir() if name.endswith(".whl")]
    shutil.copy(wheel, folder)
    return wheel
build_editable = build_wheel
"""
MODULE = "WHOSE = {label!r}\ndef main(): print(WHOSE)\n"
COMMIT = "git init -q; git add -A; git -c user.name=T -c user.email=t@t.invalid commit -qm one"


class Workshop:
    def __init__(self, machine):
        self.machine, self.log = machine, machine.root / "builds.log"

    def builds(self):
        """The labels of the projects whose build code has run since the last call."""
        ran = self.log.read_text().splitlines() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return set(ran)

    def installed(self, environment):
        """The label of each package."""
        modules = environment.glob("lib/*/site-packages/*.py")
        first_lines = (module.read_text().partition("\n")[0] for module in modules)
        return sorted(line[9:-1] for line in first_lines if line.startswith("WHOSE"))

    def wheel(self, folder, name, version, whose, requires=(), python=""):
        metadata = "Provides-Extra: more\n" + f"Requires-Python: {python}\n" * bool(python)
        files = {f"{name}.py": MODULE.format(label=f"{name} {version} {whose}")}
        options = {"commands": {name: f"{name}:main"}, "requires": requires, "metadata": metadata}
        return wheels.write(folder, name, version, files, **options)

    def folder(self, folder, name, version, whose, requires=(), python="", static=True, more=""):
        """Without `static`, only a build tells its version and what it needs."""
        for old in folder.glob("*.whl"):
            old.unlink()
        self.wheel(folder, name, version, whose, requires, python)
        label = f"{name} {version} {whose}"
        (folder / "backend.py").write_text(BACKEND.format(log=str(self.log), label=label))
        facts = 'dynamic = ["version", "dependencies", "optional-dependencies"]'
        if static:
            extra = [need.partition(";")[0] for need in requires if "extra" in need]
            facts = (
                f'version = "{version}"\n'
                f"dependencies = {json.dumps([need for need in requires if 'extra' not in need])}\n"
                f"optional-dependencies.more = {json.dumps(extra)}\n"
            ) + f'requires-python = "{python}"' * bool(python)
        (folder / "pyproject.toml").write_text(
            f'[project]\nname = "{name}"\n{facts}\n[build-system]\nrequires = []\n'
            f'build-backend = "backend"\nbackend-path = ["."]\n{more}\n'
        )
        return folder

    def sdist(self, folder, name, version, whose, *arguments, **options):
        stem = f"{name}-{version}"
        project = self.machine.root / "sdists" / whose / stem
        self.folder(project, name, version, whose, *arguments, **options)
        folder.mkdir(exist_ok=True)
        shutil.make_archive(str(folder / stem), "gztar", project.parent, stem)
        return folder / f"{stem}.tar.gz"

    def commit(self, folder):
        """Gives the repository's URL."""
        subprocess.run(["sh", "-ec", COMMIT], cwd=folder, env=self.machine.env, check=True)
        return f"git+{folder.as_uri()}"
