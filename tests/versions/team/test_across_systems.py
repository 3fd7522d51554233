"""What is locked or published on Linux installs on Windows, under Wine, and the other way round."""

import shutil
import tempfile
from pathlib import Path

import pytest

from support import system, wheels

pytestmark = pytest.mark.system

TAGS = "manylinux2014_x86_64", "manylinux2014_aarch64", "win_amd64", "win_arm64"
NEEDS = ["native", "theirs; sys_platform == 'win32'", "ours; sys_platform != 'win32'"]
SHOW = "import native; print(native.TAG)"


@pytest.fixture
def windows(machine):
    """Runs lines of cmd in `windows.folder`, which both systems see."""

    def run(*lines):
        start = [
            '@cd /d "%~dp0"',
            "@set MOORAGE_HOME=%CD%\\home",
            "@set MOORAGE_BIN_DIR=%CD%\\bin",
            "@set MOORAGE_UPDATES=off",
            "@set PATH=%CD%\\bin;%CD%\\..\\..\\.venv-windows\\Scripts;%PATH%",
        ]
        script = "\r\n".join([*start, *(f"@{line} || exit /b 1" for line in lines), ""])
        (run.folder / "run.cmd").write_text(script)
        inside = (run.folder / "run.cmd").relative_to(wheels.CHECKOUT)
        return machine.run(wheels.CHECKOUT / "scripts/wine", inside).stdout.splitlines()

    with tempfile.TemporaryDirectory(dir=system.prepared("wine").parent) as folder:
        run.folder = Path(folder)
        yield run


def release(toy, version):
    for tag in TAGS:
        files = {"native.py": f"TAG = {tag!r}"}
        wheels.write(toy.wheels, "native", version, files, tag=f"py3-none-{tag}")
    toy.library("ours", version), toy.library("theirs", version)
    return toy.wheel(version, requires=NEEDS)


def test_a_lock_syncs_on_the_other_system(machine, toy, index, windows):
    release(toy, "1.0")
    machine.moorage("install", "toy")
    machine.moorage("pin", "--lock", "--full-urls", "--app", "toy")
    release(toy, "2.0")
    shutil.copytree(machine.work, windows.folder, dirs_exist_ok=True)
    said = windows(
        "moorage sync >nul",
        "toy packages",
        f'toy run "{SHOW}"',
        "moorage update toy >nul",
        "moorage pin 2.0 --app toy >nul",
    )
    assert said == ["native==1.0 theirs==1.0 toy==1.0", "win_amd64"]

    release(toy, "3.0")
    for name in ".moorage.toml", "pylock.moorage-toy.toml":  # as git may check them out there
        text = (windows.folder / name).read_text()
        (machine.work / name).write_text(text, newline="\r\n")
    machine.env["PATH"] += f":{system.prepared('python3.12/bin')}"  # which wrote the lock
    machine.moorage("sync")
    assert toy.packages() == ["native==2.0", "ours==2.0", "toy==2.0"]
    assert toy.run(SHOW).stdout.startswith("manylinux")


def test_a_release_that_linux_publishes_installs_on_windows(
    machine, toy, index, publisher, served, windows
):
    publisher.machine.env["UV_DEFAULT_INDEX"] = machine.env["UV_DEFAULT_INDEX"]
    platforms = "--platform=windows-x86_64", "--platform=windows-aarch64", "--python=3.12"
    publisher.publish(release(toy, "1.0"), *platforms)
    stored = {path.name.removesuffix(".whl") for path in publisher.folder.glob("files/*/*.whl")}
    assert {name.rpartition("-")[2] for name in stored} == {"any", "win_amd64", "win_arm64"}
    assert (publisher.folder / "install.ps1").exists()
    (theirs := machine.work / "deploy.ps1").write_text("Write-Host mine")
    refused = publisher.release("bundle", machine.work / "deploy.pyz", status=1)
    assert "script for Windows would replace" in refused.stderr
    assert not (machine.work / "deploy.pyz").exists()
    assert theirs.read_text() == "Write-Host mine"
    for _ in range(2):  # its own script it does replace
        publisher.release("bundle", machine.work / "toy.pyz")
    said = windows(
        f"moorage install {served.url} --fingerprint {publisher.fingerprint} >nul",
        "toy packages",
        f'toy run "{SHOW}"',
    )
    assert said == ["native==1.0 theirs==1.0 toy==1.0", "win_amd64"]
