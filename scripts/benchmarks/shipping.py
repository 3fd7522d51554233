"""A first install on a machine with no Python, beside uv's. Both fetch from this machine."""

import contextlib
import itertools
import shutil
from urllib.parse import unquote

from benchmarks.timing import medians, timed
from support import system, toy
from support.machine import Machine
from support.pythons import Mirror
from support.releases import Publisher, install_by_script
from support.servers import Files

APP, PYTHON = "llm", "3.12"


def measure(machine):
    publisher, numbers, sizes = Publisher(machine.root), itertools.count(), {}
    mirror, served, index = (
        machine.servers.enter_context(server)
        for server in (Mirror(machine), Files(publisher.folder), Files(machine.root / "index"))
    )

    def first_install(name, app, install):
        for server in mirror, served, index:
            server.requests.clear()
        with contextlib.closing(Machine(machine.root / f"user{next(numbers)}")) as user:
            seconds = timed(lambda: (install(user), user.run(app, "--version")))
        # Each file once. uv asks this plain index for a wheel again, to read its metadata.
        asked = {
            s.folder / unquote(path[1:]) for s in (mirror, served, index) for path in s.requests
        }
        sent = sum(file.stat().st_size for file in asked if file.is_file())
        sizes[name] = sent / 1e6, system.disk_use(user.root) / 1e6
        shutil.rmtree(user.root)
        return seconds

    def by_script(user):
        install_by_script(user, served.url)

    publisher.release("publish", toy.wheel(machine.work, "1.0"))
    publisher.release("bundle", bundle := machine.work / "toy.pyz")
    first_install("tiny", "toy", by_script)
    yield "A tiny app with no Python: disk", f"{sizes['tiny'][1]:.0f} MB", "", "80 MB"
    yield "Its bundle", f"{bundle.stat().st_size / 1e6:.1f} MB", "", "25 MB"

    mirror.offer(PYTHON)
    publisher.machine.env |= mirror.env
    publisher.start_anew()
    publisher.release("publish", APP, "--python", PYTHON)
    index.folder.mkdir()
    for wheel in publisher.folder.glob("files/*/*.whl"):
        shutil.copy(wheel, index.folder)
    uv_wheel = next(index.folder.glob("uv-*"))

    def by_uv(user):
        """With uv itself, which such a machine lacks too."""
        user.run("sh", "-c", f"curl -fsS {index.url}/{uv_wheel.name} >/dev/null")
        shutil.unpack_archive(uv_wheel, user.user / "uv", "zip")
        (uv := next(user.user.glob("uv/*/scripts/uv"))).chmod(0o755)
        env = mirror.env | {"UV_TOOL_BIN_DIR": user.bin, "UV_DEFAULT_INDEX": f"{index.url}/simple"}
        user.run(uv, "tool", "install", "--managed-python", "--python", PYTHON, APP, env=env)

    ours, theirs = medians(
        lambda: first_install("ours", APP, by_script),
        lambda: first_install("theirs", APP, by_uv),
        runs=5,
    )
    yield f"{APP} and its first start", f"{ours:.1f} s, {ours / theirs:.2f}x", f"{theirs:.1f} s", ""
    for what, own, other in zip(["Download", "Disk"], sizes["ours"], sizes["theirs"], strict=True):
        yield what, f"{own:.0f} MB, {own / other:.2f}x", f"{other:.0f} MB", ""
