"""Rules for commands. Bash itself says what a line runs."""

import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moorage_runtime.base import system as runtime_system
from moorage_runtime.tools import command_rules, shell_syntax
from moorage_runtime.tools.permissions import Permissions

PIECES = [
    *("a", "b", "x", "2", " ", " ", "\t", "\n", "\\\n", "\r", "'", '"', "\\", "#", "$", "`", ";"),
    *("&", "|", "(", ")", "<", ">", "&&", "2>&1", ">/dev/null", "$(", "'a (b)'", '"x$"', "; a "),
    *("$(b)", "`b`", "; b ", "<<x\n", "\nx\n", "$'", "<(b)"),
]
# No program exists, so bash hands each command's words to this function.
RECORDER = r"""PATH=/nowhere
command_not_found_handle() {
    printf -v all '%s\1' "$@"; printf '%s\0' "${all//$'\n'/$'\2'}" >>"$LOG"
}
"""


def compare_with_bash(folder, text):
    (log := folder / "log").write_bytes(b"")
    (work := folder / "work").mkdir(exist_ok=True)
    subprocess.run(
        runtime_system.in_the_models_shell(RECORDER + text),
        cwd=work,
        env={"LOG": str(log)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    ran = log.read_bytes().decode().replace("\2", "\n").split("\0")[:-1]
    ran = [command.split("\1")[:-1] for command in ran]
    made = [path.unlink() for path in work.iterdir()]
    line = shell_syntax.parse(text)
    if not line.hidden_effect:
        assert not made
        assert all(words in [x.words for x in line.commands] for words in ran)
    return ran


@settings(
    max_examples=300,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_a_line_without_hidden_effects_runs_just_its_commands(tmp_path, pieces):
    compare_with_bash(tmp_path, "a " + "".join(pieces))


def test_the_comparison_sees_what_bash_runs(tmp_path):
    assert compare_with_bash(tmp_path, "a 'x y' && b") == [["a", "x y"], ["b"]]


@pytest.mark.parametrize(
    ("text", "is_allowed"),
    [
        ("pytest", True),
        ("pytest -k 'a or (b)' 2>&1", True),
        ('pytest -k "a; b > c$" >/dev/null # why; not', True),
        ("pytest \\\n  -x;\npytest -q\n", True),
        ("pytest 2>&1 | tail -5", False),
        ("pytest >&log", False),
        ("pytest >/dev/null.log", False),
        ('pytest "$(rm x)"', False),
        ("pytest $'\\''; rm x #'", False),
        ("pytest \\'; rm x #'", False),
        ("pytest # it's\nrm x #'", False),
        ("pytest 'open", False),
        ("A=1 pytest", False),
        ("# nothing", False),
        ("pytest " + "$(" * 5000, False),
    ],
    ids=lambda x: str(x)[:30],
)
def test_what_a_glob_allows(text, is_allowed):
    assert (not command_rules.why_not_allowed(["pytest *"], text)) == is_allowed


@pytest.mark.parametrize(
    "text",
    [
        *("rm", "rm -r x", "ls; rm x", "ls & rm x", "(cd a && rm x)", "rm x >log", ">log rm x"),
        *('echo "$(rm x)"', "echo `rm x`", "cat <(rm x)", "\\rm x", "'r'm x", "/bin/rm x"),
        *("A=1 rm x", "sudo -u me rm x", "ls | xargs rm", "find . -exec /bin/rm {} +"),
        *("bash -c 'ls; rm x'", "env sh -c \"eval 'rm x'\"", "for x in a; do rm $x; done"),
        *("cat <<E\nit's\nE\nrm x", "cat <<E\n$(rm x)\nE", "sh <<'E'\nrm x\nE", "f() { rm x; }"),
        "case a in a) rm x;; esac",
    ],
)
def test_a_denied_command_is_found_wherever_it_stands(plan, text):
    permissions = Permissions("auto", ["shell"], {"shell": [text]}, deny=["shell(rm *)"])
    assert permissions.decide("shell", plan("shell", command=text)) == "refuse"
    assert permissions.decide("start_job", plan("start_job", command=text)) == "refuse"


@pytest.mark.parametrize(
    "text",
    [
        *("echo rm x", "git commit -m 'rm x'", "rmdir x", "cat <<'E'\nrm x\n$(rm x)\nE"),
        *("ls # rm x", "bash ./run.sh -x", "bash", "sh -c 'sh ./a'", "bash /bin/sh"),
    ],
)
def test_a_mention_of_a_denied_command_is_no_call_of_it(text):
    assert not command_rules.is_denied("rm *", text)


@pytest.mark.parametrize(
    ("rule", "tool", "path", "is_denied"),
    [
        ("read(private/*)", "read", "private/a", True),
        ("read(private)", "read", "./private/a", True),
        ("read(private/*)", "read", "alias/a", True),
        ("read(alias/*)", "read", "private/a", True),
        ("read(*.db)", "read", "/elsewhere/A.DB", True),
        ("read(private)", "search", "private", True),
        ("edit(private/*)", "write", "private/new", True),
        ("edit(private/*)", "read", "private/a", False),
        ("read(private)", "read", "private2", False),
    ],
)
def test_a_denied_path_is_denied_by_any_name(machine, plan, rule, tool, path, is_denied):
    (machine.work / "private").mkdir()
    (machine.work / "alias").symlink_to("private")
    more = {"search": {"pattern": "x"}, "write": {"content": ""}}.get(tool, {})
    permissions = Permissions("auto", deny=[rule], directory=machine.work)
    assert (permissions.decide(tool, plan(tool, path=path, **more)) == "refuse") == is_denied
