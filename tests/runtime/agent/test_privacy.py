"""Private text stays private, and deleted text is gone."""

import contextlib
import sqlite3

import pytest

from moorage_runtime.base import secrets
from moorage_runtime.settings import Settings
from support.conversations import AUTO, configure, only_session, shell
from support.model_server import Reply

pytestmark = pytest.mark.slow


def files_with(machine, words):
    return [x.name for x in machine.home.rglob("*") if x.is_file() and words in x.read_bytes()]


@pytest.mark.parametrize("following", [None, ["sessions"], ["agents"], ["-p", "another"]])
def test_nothing_of_a_deleted_session_remains(machine, model, following):
    (machine.work / "a").write_text("swordfish")
    model.script(Reply(calls=[("edit", {"path": "a", "old": "swordfish", "new": "x"})]))
    machine.moorage(*AUTO, "-p", "swordfish")
    machine.moorage("sessions", "search", "swordfish")
    session = only_session(machine)
    for copy in "history", "sessions/.index-1", "sessions/.said-1":  # as the releases wrote them
        (machine.home / copy).write_text("swordfish")
    assert len(files_with(machine, b"swordfish")) == 7
    if following:
        session.unlink()
    machine.moorage(*following or ["sessions", "delete", session.stem])
    assert files_with(machine, b"swordfish") == files_with(machine, session.stem.encode()) == []


def test_only_a_deletion_takes_the_cache_from_a_search_that_is_building_it(machine, model):
    machine.moorage("-p", "swordfish")
    machine.moorage("sessions", "search", "swordfish")
    (cache,) = machine.home.glob("sessions/.said-*")
    with contextlib.closing(sqlite3.connect(cache)) as search:
        search.execute("BEGIN EXCLUSIVE")
        machine.moorage("sessions")
        assert cache.exists()
        only_session(machine).unlink()
        machine.moorage("sessions")
        assert files_with(machine, b"swordfish") == []


def test_an_unsaved_conversation_writes_no_memory(machine, model):
    machine.moorage("-p", "make the project")
    for resume in [], ["-c"]:
        model.script(Reply(calls=[("remember", {"note": "swordfish"})]))
        machine.moorage("--no-session", *resume, *AUTO, "-p", "go")
        assert "no memory" in model.requests[-1].results[0]
    assert files_with(machine, b"swordfish") == []


def test_commands_get_the_users_secrets_but_not_ours_and_the_model_gets_none(machine, model):
    configure(machine, "[model]\napi_key_env = 'MINE'\n")
    theirs = {
        "GITHUB_TOKEN": "made-up-token-one",
        "PGPASSWORD": "letmein",
        "DATABASE_URL": "postgres://me:made-up-pass-2@db/x",
        "SIGNING_KEY": 'made-up"first\\line\nmade-up-second-line',
    }
    ours = dict.fromkeys(
        ["MINE", "ANTHROPIC_API_KEY", "MOORAGE_RELEASE_KEY_ROOT"], "made-up-own-key"
    )
    model.script(shell('env | tee seen; echo "$SIGNING_KEY" | tail -1'))
    machine.moorage(*AUTO, "-p", "go", env=theirs | ours)
    seen = (machine.work / "seen").read_text()
    assert all(value in seen for value in theirs.values()) and "own-key" not in seen
    assert "GITHUB_TOKEN=[key hidden]" in model.requests[-1].results[0]
    for words in b"made-up", b"letmein":
        assert words not in model.requests[-1].raw and files_with(machine, words) == []


def test_ordinary_variables_and_words_are_not_hidden(machine, monkeypatch):
    ordinary = {
        "GIT_AUTHOR_NAME": "Some Long Name",
        "TOKENIZERS_PARALLELISM": "false-or-true",
        "SSH_AUTH_SOCK": "/run/agent.socket",
        "GOOGLE_APPLICATION_CREDENTIALS": str(machine.user),
        "POSTGRES_PASSWORD": "postgres",
    }
    for name, value in ordinary.items():
        monkeypatch.setenv(name, value)
    text = " ".join(ordinary.values())
    assert secrets.hide(text, secrets.known_keys(Settings())) == text


@pytest.mark.parametrize(
    "call",
    [
        ("read", {"path": ".env"}),
        ("read", {"path": "link"}),
        ("read", {"path": "deploy/Server.PEM"}),
        ("search", {"pattern": ".", "path": ".env"}),
    ],
)
def test_a_file_of_secrets_is_read_only_with_permission(machine, model, call):
    (machine.work / "deploy").mkdir()
    for name in ".env", "deploy/Server.PEM":
        (machine.work / name).write_text("A=swordfish\n")
    (machine.work / ".env.example").write_text("A=sample\n")
    (machine.work / "link").symlink_to(".env")
    model.script(Reply(calls=[("search", {"pattern": "A="})]), *[Reply(calls=[call])] * 2)
    machine.moorage("-p", "go", status=3)
    (found,) = model.requests[-1].results
    assert "A=sample" in found and "Not searched" in found and "swordfish" not in found
    machine.moorage("-c", "--allow", call[0], "-p", "/retry")
    assert "swordfish" in model.requests[-1].results[-1]
