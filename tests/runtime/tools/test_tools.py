"""The tools and their permissions, on real files and processes."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.tools.action import ToolError
from moorage_runtime.tools.diff import diff
from moorage_runtime.tools.output import MAX_OUTPUT
from moorage_runtime.tools.permissions import Permissions
from support.conversations import is_gone
from support.machine import wait_for


def test_read_pages_through_a_file(machine, run):
    (machine.work / "a").write_text("".join(f"{n}\n" for n in range(1, 6)))
    assert run("read", path="a", offset=2, limit=2) == "2\n3\n\n[Read on with offset 4.]"
    assert run("read", path="a", offset=5) == "5\n"
    assert "ends before" in run("read", path="a", offset=6)
    (machine.work / "long").write_text("x" * 10**6)
    assert len(run("read", path="long")) < MAX_OUTPUT + 100
    os.mkfifo(machine.work / "pipe")
    with pytest.raises(ToolError, match="not a regular file"):
        run("read", path="pipe")


def test_edit_keeps_the_rest_of_the_file_as_it_was(machine, run):
    path = machine.work / "a"
    path.write_bytes(b"\xef\xbb\xbfone\r\ncaf\xe9\r\ntwo\r\nthree")
    path.chmod(0o775)
    (machine.work / "link").symlink_to("a")
    run("edit", path="link", old="two\nthree", new="2\n3")
    assert path.read_bytes() == b"\xef\xbb\xbfone\r\ncaf\xe9\r\n2\r\n3"
    assert path.stat().st_mode & 0o777 == 0o775 and (machine.work / "link").is_symlink()


def test_edit_refuses_what_is_unclear_or_stale(machine, plan, run):
    path = machine.work / "a"
    path.write_text("x x")
    for old, why in ("x", "2 times"), ("y", "does not occur"), ("", "does not occur"):
        with pytest.raises(ToolError, match=why):
            run("edit", path="a", old=old, new="z")
    action = plan("edit", path="a", old="x", new="z", all=True)
    path.write_text("the user typed meanwhile")
    with pytest.raises(ToolError, match="changed while"):
        action.run(Interrupts())
    assert path.read_text() == "the user typed meanwhile"


LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"-1\n", b"@@ -1 +1 @@\n"]), max_size=30)


@given(LINES, LINES, LINES, LINES)
def test_a_diff_applied_to_the_old_gives_the_new(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    made, place = [], 0
    for line in diff("f", b"".join(before), b"".join(after)).encode().splitlines(True)[2:]:
        if line.startswith(b"@@"):
            start, _, count = line.split()[1][1:].partition(b",")
            until = int(start) - (count != b"0")
            made, place = made + before[place:until], until
            continue
        if line[:1] in b" -":
            assert before[place] == line[1:]
            place += 1
        made += [line[1:]] if line[:1] in b" +" else []
    assert made + before[place:] == after


def test_search_skips_ignored_binary_and_linked_out_files(machine, run, git):
    (machine.work / "src").mkdir()
    for name in "src/a.py", "b.txt", "built.py":
        (machine.work / name).write_text("one\nneedle 2\n")
    (machine.work / "blob").write_bytes(b"\0needle")
    (machine.root / "outside").write_text("needle")
    (machine.work / "link").symlink_to(machine.root / "outside")
    assert run("search", pattern="", glob="**/*.py") == "built.py\nsrc/a.py\n"
    subprocess.run(
        "git init -q; git config core.fsmonitor 'touch ran #'; echo built.py >.gitignore",
        shell=True,
        check=True,
    )
    assert run("search", pattern=r"needle( \d)?") == "b.txt:2:needle 2\nsrc/a.py:2:needle 2\n"
    assert not (machine.work / "ran").exists()
    with pytest.raises(ToolError, match="no regular expression"):
        run("search", pattern="(")


def test_shell_output_is_bounded_and_keeps_both_ends(run):
    text = run("shell", command="echo first; yes | head -c 20000000; echo last >&2")
    assert text.startswith("first\n") and text.endswith("last\n")
    assert f"[{20_000_011 - MAX_OUTPUT} bytes left out]" in text
    with pytest.raises(ToolError, match=r"Exit status 3"):
        run("shell", command="cat; exit 3")


@pytest.mark.slow
def test_a_timeout_stops_the_command_and_its_children(machine, run):
    with pytest.raises(ToolError, match="Stopped after 2 seconds"):
        run("shell", command="sleep 600 & echo $! >child; exec >&- 2>&-; wait", timeout=2)
    wait_for(lambda: is_gone(int((machine.work / "child").read_text())))


def test_a_command_may_leave_a_server_running(machine, run):
    later = "until [ -e go ]; do sleep 0.05; done; echo log; touch survived"
    assert run("shell", command=f"({later}) & echo started").startswith("started\n")
    (machine.work / "go").touch()
    wait_for((machine.work / "survived").exists)


@pytest.mark.parametrize(
    ("pattern", "tool", "subject", "allowed"),
    [
        ("shell(git diff *)", "shell", "git diff HEAD", True),
        ("shell(git diff *)", "shell", "git diff", True),
        ("shell(git *)", "shell", "git add . && git status | git stripspace", True),
        ("shell(git *)", "shell", "gitk", False),
        *(
            ("shell(git *)", "shell", f"git status{more}", False)
            for more in [
                "; ls",
                " && ls",
                " | ls",
                "\nls",
                " & ls",
                " $(ls)",
                " `ls`",
                " >f",
                " <(ls)",
            ]
        ),
        ("shell(make >log)", "shell", "make >log", True),
        ("shell", "shell", "a; b", True),
        ("edit", "write", "a", False),
        ("write(src/*)", "write", "src/a/b.py", True),
        ("write(./src/*)", "write", "src/a.py", True),
        ("write(src/*)", "write", "src/../a.py", False),
        ("write(*)", "write", "../a.py", False),
        ("write(*)", "write", "out/a.py", False),
        ("write(*)", "write", ".git/config", False),
        ("write(~/*)", "write", "~/notes", True),
        ("shell", "read", "a.py", True),
        ("shell", "read", "out/a.py", False),
    ],
)
def test_patterns_allow_no_more_than_they_say(machine, plan, pattern, tool, subject, allowed):
    (machine.work / "out").symlink_to(machine.user)
    given = {"shell": {"command": subject}, "write": {"path": subject, "content": ""}}
    action = plan(tool, **given.get(tool, {"path": subject}))
    assert Permissions("ask", [pattern]).decide(tool, action) == ("run" if allowed else "ask")
    assert Permissions("strict", [pattern]).decide(tool, action) == ("run" if allowed else "refuse")


def test_always_covers_that_command_alone(plan):
    permissions = Permissions("ask", granted={"shell": ["ls *"]})
    assert permissions.decide("shell", plan("shell", command="ls *")) == "run"
    assert permissions.decide("shell", plan("shell", command="ls /")) == "ask"
