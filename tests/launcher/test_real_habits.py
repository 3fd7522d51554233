"""Programs from the index whose habits a launcher could break."""

import json
import stat

import pexpect
import pytest

pytestmark = pytest.mark.registry


def test_alembic_copies_templates_with_ordinary_modes(machine):
    machine.moorage("install", "alembic")
    machine.run("alembic", "init", "mig")
    files = [path for path in (machine.work / "mig").iterdir() if path.is_file()]
    assert files
    assert all(path.stat().st_mode & stat.S_IWUSR for path in files)


def test_awsume_is_sourced_and_sets_variables(machine):
    machine.moorage("install", "awsume")
    (machine.user / ".aws").mkdir()
    profile = "[made-up]\naws_access_key_id = NOT-AN-ID\naws_secret_access_key = nor-a-secret\n"
    (machine.user / ".aws/credentials").write_text(profile)
    (machine.user / ".aws/config").write_text("")
    done = machine.run("bash", "-c", 'source awsume made-up; echo "$AWS_ACCESS_KEY_ID"')
    assert done.stdout == "NOT-AN-ID\n"


def test_virtualenvwrapper_is_sourced_and_makes_an_environment(machine):
    machine.moorage("install", "virtualenvwrapper")
    folder = machine.active("virtualenvwrapper") / "bin"
    # As with pipx or uv, it must be told its Python, and needs virtualenv on PATH.
    env = {"VIRTUALENVWRAPPER_PYTHON": folder / "python"}
    machine.stub("virtualenv").symlink_to(folder / "virtualenv")
    for name in "virtualenvwrapper.sh", "virtualenvwrapper_lazy.sh":
        script = f'source {name}; mkvirtualenv --no-seed one >&2; echo "$VIRTUAL_ENV"'
        done = machine.run("bash", "-c", script, env=env)
        assert done.stdout == f"{machine.user}/.virtualenvs/one\n", done.stderr


def test_pyjokes_has_a_submodule_in_its_entry_point(machine):
    machine.moorage("install", "pyjokes")
    assert len(machine.run("pyjoke").stdout) > 10


def test_robotframework_ends_its_version_with_251(machine):
    machine.moorage("install", "robotframework")
    (machine.work / "a.robot").write_text("*** Test Cases ***\nOne\n    Log    hello\n")
    assert "1 test, 1 passed" in machine.run("robot", "a.robot").stdout


def test_term2048_needs_a_terminal(machine):
    machine.moorage("install", "term2048", traceback="quoted")
    game = pexpect.spawn(str(machine.stub("term2048")), env=machine.env, timeout=120)
    # It waits for a key. It also flushes the terminal, so its board may never arrive.
    assert game.waitnoecho() and game.isalive()
    game.close(force=True)
    machine.run("term2048", status=1, traceback="raw")
    assert json.loads(machine.moorage("doctor", "--json").stdout) == []


@pytest.mark.usefixtures("git")
def test_the_git_hook_that_pre_commit_wrote_outlives_its_build(machine):
    machine.moorage("install", "pre-commit==4.0.0")
    hook = {"id": "say", "name": "say", "entry": "true", "language": "system", "always_run": True}
    config = {"repos": [{"repo": "local", "hooks": [hook]}]}
    (machine.work / ".pre-commit-config.yaml").write_text(json.dumps(config))
    machine.run("sh", "-ec", "git init -q; git add -A; pre-commit install")
    machine.moorage("update", "pre-commit", "--to", "4.0.1")
    machine.moorage("prune", "--app", "pre-commit", "--keep", 0)
    assert machine.versions("pre-commit") == ["4.0.1"]
    (machine.bin / "pre-commit").unlink()  # as for an editor, whose PATH does not have it
    commit = ["git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit", "-m", "a"]
    assert "Passed" in machine.run(*commit).stderr
