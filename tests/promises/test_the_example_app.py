"""The guide for authors runs as written, and its app keeps the promises."""

import contextlib
import re
import shutil
import ssl
from pathlib import Path

import pytest

from support import advice, system, wheels
from support.machine import Machine
from support.nginx import nginx
from support.notes_soak import NotesSoak

DOCS = wheels.CHECKOUT / "docs"

pytestmark = pytest.mark.registry


def talk(process, transcript):
    """In the guide, the program's lines are those that begin with `notes ` or `Noted`."""
    for line in transcript.splitlines():
        if line.startswith(("notes ", "Noted")):
            assert process.stdout.readline() == line + "\n"
        elif not line.startswith("$"):
            print(line, file=process.stdin, flush=True)


@pytest.mark.system
def test_the_guide_and_its_workflow(machine, mirror, github):
    author, said = machine, ""
    user = author.servers.enter_context(contextlib.closing(Machine(machine.root / "a user")))
    for name in "MOORAGE_HOME", "MOORAGE_BIN_DIR":
        del user.env[name]
    user.env["PATH"] = f"{user.user}/.local/bin:{user.env['PATH']}"
    author.install_moorage("1.0")
    mirror.offer("3.12")
    author.env |= mirror.env
    (author.bin / "uv").symlink_to(system.UV)
    shutil.copytree(DOCS / "example", author.work, dirs_exist_ok=True)
    (served := author.work / "repository").mkdir()
    with nginx(user, served) as url:
        trusted = [user.env["SSL_CERT_FILE"], ssl.get_default_verify_paths().cafile]
        (both := machine.root / "both.pem").write_bytes(
            b"".join(Path(p).read_bytes() for p in trusted)
        )
        author.env |= {"REPO": served, "URL": url, "SSL_CERT_FILE": both, "UV_SYSTEM_CERTS": "1"}
        for kind, block in re.findall(
            r"```(\w+)\n(.*?)```", (DOCS / "your-own-app.md").read_text(), re.S
        ):
            if kind == "console":
                if block.startswith("$ "):
                    session = user.start(*block.partition("\n")[0].split()[1:])
                talk(session, block)
                continue
            if "uninstall" in block:
                session.communicate("")
            assert block.startswith("# The author") or not re.search(r"\bmoorage\b", block)
            done = (author if block.startswith("# The author") else user).run("sh", "-ec", block)
            said += done.stdout + done.stderr
            for fingerprint in re.findall(r"Fingerprint: (\w+)", done.stdout):
                user.env |= {"URL": url, "FINGERPRINT": fingerprint}
                author.env["FINGERPRINT"] = fingerprint
        lines = [
            "Updated notes 1.0 -> 1.1",
            "notes 1.1 has opened ideas",
            "notes 1.0 has opened home",
        ]
        lines += ["Downgraded notes 1.1 -> 1.0", "notes 1.1 has opened ideas", "It loses notes"]
        lines += ["Uninstalled Moorage too"]
        assert re.search(".*".join(map(re.escape, lines)), said, re.S), said

    assert [path.name for path in (user.user / ".local").glob("*/*")] == ["notes"]

    github.log_in(author)
    shutil.rmtree(author.home / "release-keys")
    made = author.moorage("release", "init", github.address).stdout
    author.env |= {"URL": github.address, "FINGERPRINT": re.search(r"print: (\w+)", made)[1]}
    for key in author.home.glob("release-keys/*/[to]*"):
        author.env[f"MOORAGE_RELEASE_KEY_{key.name.partition('-')[0].upper()}"] = key.read_text()
    shutil.rmtree(author.home / "release-keys")
    for where in ("linux", "aarch64", "gnu"), ("darwin", "aarch64", "none"):
        mirror.offer("3.12", where)
    author.run("sh", "-ec", "rm -r dist; uv version 1.2 --no-sync; uv build --wheel")
    workflow = (DOCS / "example/release.yml").read_text().replace("\\\n", "")
    for line in re.findall("(?m)^ +(?:run: )?(moorage .*)", workflow):
        done = advice.paste(author, line)
    assert "stable: 1.2 at 100%" in done.stdout


def test_a_short_soak(machine):
    soak = NotesSoak(machine, operations=10).run()
    assert soak.problems == []
    assert all(soak.counts[what] for what in ("update", "broken", "resumed", "lines"))
