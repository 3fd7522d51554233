"""The routes, as a script would call them."""

import itertools
import json
import os
import re
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from support.conversations import AUTO, configure, only_session, sessions, shell
from support.machine import wait_for
from support.model_server import Refusal, Reply
from support.wheels import CHECKOUT


@pytest.fixture
def session(machine, model):
    """Its messages: a prompt, a call, a result, a reply, a prompt, a reply."""
    model.script(shell("true"))
    machine.moorage(*AUTO, "-p", "one")
    machine.moorage("-c", "-p", "two")
    return only_session(machine).stem


def files(machine):
    return {path.name: path.read_bytes() for path in machine.home.glob("sessions/*.j*")}


def test_a_branch_ends_with_its_prompt_and_runs_nothing(machine, model, serving, session):
    before, asked = files(machine), len(model.requests)
    messages = serving.get(f"sessions/{session}")["messages"]
    assert [x["is_prompt"] for x in messages] == [True, False, False, False, True, False]

    same = serving.post(f"sessions/{session}/branch", 201, message_index=4)
    other = serving.post(f"sessions/{session}/branch", 201, message_index=0, prompt_override="1b")

    assert (same["branched_from"], same["directory"]) == (session, str(machine.work))
    assert serving.get(f"sessions/{same['id']}")["messages"] == messages[:5]
    assert (serving.texts(other["id"]), other["title"]) == (["1b"], "1b")
    assert before.items() <= files(machine).items()
    assert len(model.requests) == asked
    serving.post(f"sessions/{same['id']}/prompt", text="/retry")
    serving.settled(same["id"])
    assert model.requests[-1].raw == model.requests[asked - 1].raw


def test_a_wrong_branch_or_edit_changes_nothing(machine, serving, session):
    before = files(machine)
    wrong = {6: "no message 6", -1: "no message -1", 2**63 - 1: "no message", 1: "not a prompt"}
    wrong |= {2: "not a prompt", "0": "Expected `int`", 0.5: "`float`", None: "`null`"}
    for route, field in ("branch", "prompt_override"), ("edit_message", "text"):
        path = f"sessions/{session}/{route}"
        for index, cause in wrong.items():
            assert cause in serving.post(path, 400, message_index=index, **{field: "x"})["error"]
        assert "empty" in serving.post(path, 400, message_index=0, **{field: " "})["error"]
        assert "`prompt`" in serving.post(path, 400, message_index=0, prompt="x")["error"]
        assert "message_index" in serving.post(path, 400, **{field: "x"})["error"]
        serving.post(f"sessions/absent/{route}", 404, message_index=0, **{field: "x"})
    assert files(machine) == before


def test_a_running_turn_can_be_branched_but_not_edited(model, serving, session):
    model.script(Reply("slow reply", hold=(hold := threading.Event())))
    serving.post(f"sessions/{session}/prompt", text="three")
    refused = serving.post(f"sessions/{session}/edit_message", 409, message_index=0, text="x")
    assert "in the middle of a turn" in refused["error"]
    serving.post(f"sessions/{session}/prompt", 409, text="four")
    branch = serving.post(f"sessions/{session}/branch", 201, message_index=6)
    assert (branch["state"], serving.texts(branch["id"])[-1]) == ("done", "three")
    hold.set()
    assert serving.texts(session)[4:] == ["two", "You said: two", "three", "slow reply"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["fails", "is stopped", "is killed"])
def test_an_edit_counts_only_once_the_model_has_replied(model, serving, session, ending):
    original, path = serving.texts(session), f"sessions/{session}"
    for attempt in "edit", "/retry":
        asked = len(model.requests)
        model.script(Refusal(400) if ending == "fails" else Reply("a b", hold=threading.Event()))
        if attempt == "edit":
            serving.post(f"{path}/edit_message", message_index=0, text="reworded")
        else:
            serving.post(f"{path}/prompt", text="/retry")
        wait_for(lambda asked=asked: model.requests[asked:])
        assert model.requests[-1].texts("user") == ["reworded"]
        if ending == "is stopped":
            serving.post(f"{path}/stop")
        elif ending == "is killed":
            os.kill(serving.get(path)["pid"], signal.SIGKILL)
        assert serving.texts(session) == original
        assert serving.get(f"{path}/export")["markdown"].count("## Not sent\n\nreworded") == 1
    serving.post(f"{path}/prompt", text="next")
    assert serving.texts(session) == [*original, "next", "You said: next"]
    assert model.requests[-1].texts("user") == ["one", "two", "next"]
    serving.post(f"{path}/resend")
    assert serving.texts(session) == ["reworded", "You said: reworded"]


@pytest.mark.slow
def test_an_edit_that_fails_after_a_reply_has_taken_effect(model, serving, session):
    model.script(Reply(calls=[("search", {"pattern": "x"})]), Refusal(400))
    serving.post(f"sessions/{session}/edit_message", message_index=4, text="reworded")
    assert "two" not in serving.texts(session)
    serving.post(f"sessions/{session}/prompt", text="next")
    assert serving.texts(session)[4:] == ["next", "You said: next"]
    assert model.requests[-1].texts("user") == ["one", "next"]


@pytest.mark.slow
def test_a_request_with_a_key_happens_once_also_across_a_restart(machine, model, serving):
    def again_and_again(route, status=200, **body):
        body["key"] = f"key-{next(numbers)}"
        with ThreadPoolExecutor() as pool:
            answers = [*pool.map(lambda _: serving.post(route, status, **body), range(2))]
        serving.settled(answers[0]["id"])
        serving.kill()
        serving.start()
        answers.append(serving.post(route, status, **body))
        assert len({(answer["id"], answer.get("text")) for answer in answers}) == 1
        return serving.settled(answers[0]["id"])["id"]

    numbers, workspace = itertools.count(), machine.user / "Moorage"
    for name in "ab":
        model.script(Reply(calls=[("write", {"path": name, "content": "x"})]), Reply("Done."))
    session = again_and_again("send", text="first", permissions="auto")
    again_and_again(f"sessions/{session}/prompt", text="second")
    again_and_again("send", session=session, text="/undo")
    assert [path.name for path in workspace.iterdir()] == ["a"]
    again_and_again("send", session=session, text="!echo ran >>count")
    assert (workspace / "count").read_text() == "ran\n"
    again_and_again(f"sessions/{session}/branch", 201, message_index=0)
    assert (serving.get("sessions")["total"], len(model.requests)) == (2, 4)


@pytest.mark.slow
def test_a_file_that_is_not_attached_is_named_and_a_reworded_branch_attaches(
    machine, model, serving
):
    (machine.work / "src").mkdir()
    (machine.work / "notes.md").write_text("the notes' text")
    (machine.work / ".env").write_text("A=the secret")
    said = machine.moorage("-p", "see @src, @ntoes.md and @.env").stderr
    assert "@src is not attached: it is a folder" in said and "@.env is not attached" in said
    assert "@ntoes.md is not attached: there is no such file" in said
    branch = serving.post(
        "sessions/last/branch", 201, message_index=0, prompt_override="@notes.md?"
    )
    serving.post(f"sessions/{branch['id']}/prompt", text="/retry")
    serving.settled(branch["id"])
    assert "the notes' text" in model.requests[-1].prompt
    assert not any(b"the secret" in request.raw for request in model.requests)


def test_new_sessions_run_in_the_workspace_which_is_no_project(machine, model, serving):
    configure(machine, "workspace_dir = 'my space'\n[permissions]\nmode = 'auto'\n")
    model.script(shell("pwd"))
    found = serving.settled(serving.begin("where?"))
    workspace = machine.user / "my space"
    assert model.requests[-1].results[0].strip() == found["directory"] == str(workspace)
    machine.moorage("-p", "a terminal in the workspace", cwd=workspace)
    assert (found["project"], serving.get("projects")["projects"]) == (None, [])

    configure(machine, f"workspace_dir = '{machine.home / 'config.toml'}'\n")
    assert "cannot make the workspace" in serving.post("sessions", 409, text="x")["error"]


def test_nothing_runs_where_the_directory_is_gone(machine, model, serving):
    (folder := machine.root / "short-lived").mkdir()
    machine.moorage("-p", "hello", cwd=folder)
    shutil.rmtree(folder)
    (row,), before = serving.get("sessions")["sessions"], files(machine)
    for refused in (
        serving.post(f"sessions/{row['id']}/prompt", 409, text="x"),
        serving.post(f"sessions/{row['id']}/edit_message", 409, message_index=0, text="x"),
        serving.post("sessions", 409, text="x", project=row["project"]["id"]),
    ):
        assert str(folder) in refused["error"]
    assert (len(model.requests), files(machine), folder.exists()) == (1, before, False)


def test_a_question_outlasts_the_server_and_is_answered_once(machine, model, serving):
    model.script(shell("echo ran >>log"))
    question = serving.when(session := serving.begin("go"), "waiting")["question"]
    serving.kill()
    serving.start()
    path = f"sessions/{session}/answer"
    serving.post(path, 409, question=question["seq"] + 1, text="yes")
    serving.post(path, question=question["seq"], text="yes")
    serving.post(path, 409, question=question["seq"], text="yes")
    assert serving.settled(session)["state"] == "done"
    assert (machine.user / "Moorage" / "log").read_text() == "ran\n"


def test_search_and_limit_never_hide_a_blocked_agent(machine, model, serving):
    model.script(shell("true"))
    serving.when(machine.moorage("--bg", "-p", "Old agent").stdout.strip(), "blocked")
    machine.moorage("-p", "Größe messen")
    machine.moorage("-p", "newest")

    def titles(**query):
        return [row["title"] for row in serving.get("sessions", **query)["sessions"]]

    assert titles(limit=1) == ["newest", "Old agent"]
    assert titles(q="MESSEN größe") == ["Größe messen"]
    assert titles(q="messen newest") == []


@pytest.mark.slow
def test_neither_watching_nor_a_finished_turn_leaves_a_process(machine, serving, session):
    url = f"{serving.url}/api/sessions/{session}/frames"
    with httpx.stream("GET", url, headers=serving.authorization, timeout=120, trust_env=False) as x:
        frames = map(json.loads, x.iter_lines())
        assert next(frames)["head"]["title"] == "one"
        assert not psutil.Process(serving.process.pid).children()
        serving.post(f"sessions/{session}/prompt", text="three")
        next(f for f in frames if "You said: three" in str(f["items"]) and not f["head"]["busy"])
        wait_for(lambda: not psutil.Process(serving.process.pid).children())
        assert serving.kill(2) == 0  # Ctrl-C does not wait for an open page.
    assert serving.log.count("\n") == 1


def test_bad_requests_get_an_error_and_leave_nothing(machine, serving):
    for content in b"{", b"[]", b"\xff", b'{"text": "\\ud800"}', b'{"text":' + b"[" * 100_000:
        assert serving.call("POST", "sessions", 400, content=content)["error"]
    serving.post("sessions", 400, text=" \n")
    serving.post("sessions", 404, text="x", project="../sessions")
    for path in "sessions/%00", "sessions/..%2Fserve", f"sessions/{'a' * 999}/frames", "absent":
        assert serving.get(path, 404)["error"]
    serving.get("sessions", 400, limit="many")
    serving.call("DELETE", "sessions", 405)
    assert sessions(machine, "--all") == []
    configure(machine, "not toml")
    assert "config.toml" in serving.get("sessions", 409)["error"]


def test_a_memory_that_changed_meanwhile_is_not_overwritten(serving, session):
    path = f"projects/{serving.get(f'sessions/{session}')['project']['id']}"
    serving.call("PUT", f"{path}/memory", 200, json={"text": "theirs", "previous": ""})
    serving.call("PUT", f"{path}/memory", 409, json={"text": "mine", "previous": ""})
    serving.call("PUT", f"{path}/memory", 409, json={"text": "x" * 300_000})
    assert serving.get(path)["memory"] == "theirs"


def test_damaged_sessions_are_listed_and_open(machine, serving, session):
    path = only_session(machine)
    path.write_bytes(path.read_bytes() + b"rubbish\n")
    (path.parent / "empty.jsonl").touch()
    assert [row["state"] for row in serving.get("sessions")["sessions"]] == ["damaged"] * 2
    assert len(serving.texts(session)) == 6
    assert serving.texts("empty") == []


def test_every_route_is_documented():
    source = (CHECKOUT / "runtime/moorage_runtime/surfaces/web/routes.py").read_text()
    documented = re.findall(r"^\| `(\w+ /api/\S+)`", (CHECKOUT / "docs/web.md").read_text(), re.M)
    assert sorted(documented) == sorted(re.findall(r'route\("(.+?)"', source)) != []
