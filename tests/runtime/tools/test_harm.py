"""The tools harm nothing that they were not asked to change."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage_runtime.tools.action import ToolError
from moorage_runtime.tools.permissions import Permissions
from moorage_runtime.tools.view import View
from support.conversations import AUTO, configure, shell
from support.model_server import Reply

KEY = "sk-test-0123456789abcdef"


@pytest.mark.parametrize("path", ["loop/../l", "absent/../l", "l", "./loop/../../work/l"])
@pytest.mark.parametrize(
    ("tool", "more"),
    [
        ("read", {}),
        ("search", {"pattern": "."}),
        ("write", {"content": "x"}),
        ("edit", {"old": "s", "new": "x"}),
    ],
)
def test_no_path_through_a_link_leaves_the_directory_unasked(machine, plan, tool, more, path):
    (machine.root / "outside").write_text("secret")
    (machine.work / "loop").symlink_to("loop")
    (machine.work / "l").symlink_to(machine.root / "outside")
    try:
        verdict = Permissions("ask", ["write(*)", "edit(*)"]).decide(
            tool, plan(tool, path=path, **more)
        )
    except (ToolError, OSError):
        verdict = "refused"
    assert verdict in ("ask", "refused")


def test_a_write_never_undoes_what_someone_changed_after_the_read(machine, model):
    (path := machine.work / "a").write_text("one\n")
    read, write = ("read", {"path": "a"}), ("write", {"path": "a", "content": "mine\n"})
    model.script(Reply(calls=[read]))
    machine.moorage("-p", "look")
    path.write_text("one\ntheirs\n")
    model.script(Reply(calls=[write]))
    machine.moorage("-c", *AUTO, "-p", "write")
    assert path.read_text() == "one\ntheirs\n" and "Read it again" in model.requests[-1].results[0]
    model.script(Reply(calls=[read, write]))
    machine.moorage("-c", *AUTO, "-p", "again")
    assert path.read_text() == "mine\n"


def test_a_key_survives_being_read_and_written_back(machine, model):
    (path := machine.work / ".env").write_text(f"KEY={KEY}\nDEBUG=0\n")

    def write_back(request):
        if len(request.results) != 1:
            return Reply("Done.")
        content = request.results[0].replace("DEBUG=0", "DEBUG=1").replace("KEY=", "export KEY=")
        return Reply(calls=[("write", {"path": ".env", "content": content})])

    model.script(Reply(calls=[("read", {"path": ".env"})]))
    model.respond = write_back
    machine.moorage(*AUTO, "-p", "go", env={"OPENAI_API_KEY": KEY})
    assert path.read_text() == f"export KEY={KEY}\nDEBUG=1\n"
    stored = b"".join(x.read_bytes() for x in machine.home.rglob("*") if x.is_file())
    assert KEY.encode() not in stored + model.requests[-1].raw
    machine.moorage("-c", "-p", "/undo", env={"OPENAI_API_KEY": KEY})
    assert path.read_text() == f"KEY={KEY}\nDEBUG=0\n"


def test_links_owner_mode_and_attributes_are_kept(machine, run):
    (path := machine.work / "a").write_text("one\n")
    os.link(path, other := machine.work / "b")
    run("edit", path="a", old="one", new="two")
    assert other.read_text() == "two\n"
    other.unlink()
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getgroups()[-1])
    os.chown(path, *owner)
    path.chmod(0o2751)
    run("read", path="a")
    run("write", path="a", content="three\n")
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (*owner, 0o2751)


@pytest.mark.on_disk
@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="Python sees attributes only on Linux")
def test_an_extended_attribute_is_kept(machine, run):
    (path := machine.work / "a").write_text("one\n")
    os.setxattr(path, "user.origin", b"here")
    run("edit", path="a", old="one", new="two")
    assert os.getxattr(path, "user.origin") == b"here"


def test_a_file_written_back_keeps_its_line_ends_and_its_bytes(machine, run):
    (path := machine.work / "a").write_bytes(b"caf\xe9\r\none\r\ntwo\n")
    text = run("read", path="a")
    assert "is not UTF-8" in text
    content = text.partition("\n[This file")[0].replace("\r", "")
    run("write", path="a", content=content.replace("one", "1"))
    assert path.read_bytes() == b"caf\xe9\r\n1\r\ntwo\n"
    with pytest.raises(ToolError, match="would lose such a byte"):
        run("write", path="a", content="café\n1\ntwo\n")


PIECES = [b"a", b"\n", b"\r\n", b"\r", b"\xe9", "é\ufffd".encode(), b"\xef\xbb\xbf", KEY.encode()]


@given(st.lists(st.sampled_from(PIECES)).map(b"".join))
def test_what_the_model_saw_gives_the_same_bytes_again(content):
    view = View("a", content, [KEY])
    assert KEY not in view.text
    assert view.to_bytes(view.text, quoted=False) == content


def test_a_binary_file_is_called_that(machine, run):
    (machine.work / "shot.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + os.urandom(40_000))
    assert run("read", path="shot.png") == "[A binary file of 40016 bytes. It is not shown.]"


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("*.{ts,tsx}", "a.ts src/b.tsx"),
        ("./src/*.py", "src/c.py"),
        ("src/**/*.py", "src/c.py src/deep/d.py"),
        ("!*.py", "a.ts src/b.tsx"),
        ("[cd].py", "src/c.py src/deep/d.py"),
    ],
)
def test_search_takes_the_globs_of_ripgrep(machine, run, glob, found):
    (machine.work / "src/deep").mkdir(parents=True)
    for name in "a.ts", "src/b.tsx", "src/c.py", "src/deep/d.py":
        (machine.work / name).touch()
    assert sorted(run("search", pattern="", glob=glob).split()) == found.split()


def test_an_argument_that_a_tool_lacks_is_an_error(plan):
    with pytest.raises(ToolError, match=r"unknown field `cwd`. It takes command, timeout"):
        plan("shell", command="rm -r build", cwd="elsewhere")


def test_no_editor_holds_a_command_and_its_output_is_plain(run, git, monkeypatch):
    monkeypatch.setenv("EDITOR", "sleep 600 #")
    run("shell", command="git init -q; git config user.name A; git config user.email a@example.org")
    with pytest.raises(ToolError, match="empty commit message"):
        run("shell", command="git commit --allow-empty", timeout=60)
    assert (
        run("shell", command=r"printf '\033[31mred\033[0m 1%%\r\033]0;title\007done\n'") == "done\n"
    )


@pytest.mark.parametrize("mode", ["ask", "auto"])
@pytest.mark.parametrize(
    "path", [".bashrc", "dotfiles/zshrc", "moorage/config.toml", "moorage/AGENTS.md"]
)
def test_moorages_own_files_and_start_up_files_always_ask(machine, model, path, mode):
    (machine.user / "dotfiles").mkdir()
    (machine.user / ".zshrc").symlink_to("dotfiles/zshrc")
    model.script(Reply(calls=[("write", {"path": x, "content": "#"}) for x in ("notes", path)]))
    flags = ["--permissions", mode, "--allow", "write(*)", "-p", "go"]
    home = {"MOORAGE_HOME": machine.user / "moorage"}
    machine.moorage(*flags, cwd=machine.user, env=home, status=3)
    assert (machine.user / "notes").exists() and not (machine.user / path).exists()


def test_a_refusal_says_why(machine, model):
    configure(machine, "[permissions]\nmode = 'strict'\nallow = ['shell(git status *)']\n")
    model.script(shell("git status >log"), shell("git status; ls"))
    machine.moorage("-p", "go")
    first, second = model.requests[-1].results
    assert "`>`" in first and "no rule covers `ls`" in second


def test_write_replaces_only_a_file_that_was_read_to_its_end(machine, run):
    (path := machine.work / "a").write_text("one\ntwo\nthree\n")
    steps = [
        ("search", {"pattern": "one"}, "have not read it"),
        ("edit", {"old": "one", "new": "1"}, "have not read it"),
        ("read", {"offset": 3}, "from line 1 on"),
        ("read", {"limit": 1}, "from line 2 on"),
    ]
    for tool, arguments, why in steps:
        run(tool, path="a", **arguments)
        with pytest.raises(ToolError, match=why):
            run("write", path="a", content="")
    run("read", path="a", offset=2)
    run("write", path="a", content="new\n")
    assert path.read_text() == "new\n"
