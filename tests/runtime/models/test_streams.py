"""Streams and errors in the forms that vendors give them: which are whole, and which are not."""

import json

import httpx
import pytest

from moorage_runtime import records as r
from moorage_runtime.models.client import retry_after
from moorage_versions.base.messages import Failure
from support.asking import ask
from support.model_server import Raw, Refusal, Reply

LS = ("shell", {"command": "ls"})


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def call(name=None, arguments="", **more):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **more}])


def read(model, *events, api="openai"):
    model.script(Raw.events(*events))
    return ask(model, api, retries=0)


def sent_back(model, api, message):
    """The entries that stand for this reply in the next request."""
    results = r.Message("user", [r.ToolResult(x.id, "ok") for x in message.calls])
    ask(model, api, message, results)
    body = model.requests[-1].body
    return body["input"][1:-1] if api == "responses" else body["messages"][2]


def test_content_may_be_a_list(model):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    text = {"type": "text", "text": "So"}
    message, *_ = read(
        model, chunk(content=[thinking, text]), chunk(content="."), call("a", "{}"), chunk("stop")
    )
    assert sent_back(model, "openai", message)["content"] == [thinking, text | {"text": "So."}]


def test_done_without_a_reason_is_whole_unless_something_is_missing(model):
    assert read(model, chunk(content="4"), "[DONE]")[0] == r.Message("assistant", [r.Text("4")])
    for events in [chunk(content="4")], ["[DONE]"], [call("read", '{"pa'), "[DONE]"]:
        with pytest.raises(Failure, match="cut off"):
            read(model, *events)


@pytest.mark.parametrize(
    "pieces",
    [
        [call("a", '{"n":1}'), call("a", '{"n":2}')],
        [call("a"), call(None, '{"n":1}'), call("a"), call(None, '{"n"'), call(None, ":2}")],
        [call("a", '{"n":1}', index=0, id=""), call("a", '{"n":2}', index=0, id="")],
        [call("a", '{"n"', id="x"), call("a", '{"n":2}', id="y"), call(None, ":1}", id="x")],
        [call("a", '{"n"', index=0), call("a", ":1}", index=0), call("a", {"n": 2}, index=1)],
    ],
)
def test_two_calls_stay_two_however_they_are_marked(model, pieces):
    calls = read(model, *pieces, chunk("stop"))[0].calls
    assert [json.loads(x.arguments) for x in calls] == [{"n": 1}, {"n": 2}]
    assert len({x.id for x in calls} - {""}) == 2


def test_what_a_chat_server_sent_goes_back_as_it_came(model):
    signed = {"google": {"thought_signature": "a+/="}}
    sealed = [{"type": "reasoning.encrypted", "data": x, "index": 0} for x in ("one", "two")]
    message, *_ = read(
        model,
        chunk(reasoning_content="", reasoning_details=sealed),
        call("a", "{}", id="x", extra_content=signed),
        chunk("tool_calls"),
    )
    entry = sent_back(model, "openai", message)
    assert (entry["reasoning_content"], entry["reasoning_details"]) == ("", sealed)
    assert entry["tool_calls"][0]["extra_content"] == signed


SEALED = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"}
USE = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "a", "arguments": "{}"}


def completed(*output, **more):
    return {"type": "response.completed", "response": {"output": output, **more}}


def test_a_responses_items_go_back_as_they_came_also_if_only_its_end_has_them(model):
    part = {"type": "output_text", "text": "So.", "annotations": []}
    said = {"type": "message", "role": "assistant", "id": "msg_1", "phase": "commentary"}
    items = [SEALED, said | {"content": [part]}, USE]
    message, _, events = read(model, completed(*items), api="responses")
    assert events == [r.Delta("So.")] and sent_back(model, "responses", message) == items


def test_reasoning_that_the_server_would_have_to_look_up_is_left_out(model):
    bare = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": None}
    message, *_ = read(model, completed(bare, USE), api="responses")
    (item,) = sent_back(model, "responses", message)
    assert item | {"id": "fc_1"} == USE and "id" not in item


@pytest.mark.parametrize(
    ("api", "stop", "why"),
    [
        ("openai", "model_length", "filled the context"),
        ("openai", "content_filter", "content filter"),
        ("openai", "a_reason_of_tomorrow", "a_reason_of_tomorrow"),
        ("anthropic", "pause_turn", "paused"),
        ("anthropic", "refusal", "refused"),
        ("responses", "max_output_tokens", "token limit"),
        ("responses", "max_messages", "max_messages"),
    ],
)
def test_a_reply_that_ended_early_is_cut_and_has_no_calls(model, api, stop, why):
    model.script(Reply("Half", [LS], "Hm.", stop=stop))
    message = ask(model, api)[0]
    assert why in message.cut and message.blocks == [r.Text("Half")]


@pytest.mark.parametrize(
    ("api", "stop"),
    [
        ("openai", "insufficient_system_resource"),
        ("openai", "aborted"),
        ("anthropic", "schema_enforcement_failed"),
    ],
)
def test_a_reply_that_the_server_gave_up_is_asked_for_again(model, api, stop):
    model.script(Reply("Half", [LS], stop=stop), Reply("Whole"))
    assert ask(model, api)[0].blocks == [r.Text("Whole")]


def json_200(error):
    return Raw(json.dumps({"error": error}), "application/json")


@pytest.mark.parametrize(
    ("api", "fault"),
    [
        ("openai", json_200({"code": 502, "message": "Provider returned error"})),
        ("openai", Refusal(400, headers={"x-should-retry": "true"})),
        ("openai", Raw.events({"choices": [{"error": {"code": 503, "message": "busy"}}]})),
        ("openai", Raw.events({"error": {"code": 429, "message": "context limit per minute"}})),
        ("responses", Raw.events({"type": "error", "code": "server_error", "message": "oops"})),
    ],
)
def test_a_passing_fault_in_disguise_is_retried(model, api, fault):
    model.script(fault, Reply("ok"))
    assert ask(model, api)[0].text == "ok"


FAILED = {"type": "response.failed", "response": {"error": {"code": "insufficient_quota"}}}


@pytest.mark.parametrize(
    ("api", "fault"),
    [
        ("anthropic", Reply("a b", error={"type": "billing_error", "message": "Pay up"})),
        ("anthropic", Reply("a b", error={"type": "authentication_error", "message": "Who?"})),
        ("openai", Reply("a b", error={"code": 402, "message": "No more"})),
        ("openai", json_200({"code": 401, "message": "Who?"})),
        ("responses", Raw.events(FAILED)),
    ],
)
def test_a_lasting_fault_in_disguise_is_not(model, api, fault):
    model.script(fault)
    with pytest.raises(Failure, match="the server reported"):
        ask(model, api)
    assert len(model.requests) == 1


def test_the_exact_wait_wins():
    assert retry_after(httpx.Headers({"retry-after-ms": "1250", "retry-after": "2"})) == 1.25


def test_tokens_written_to_the_cache_are_counted(model):
    details = {"cached_tokens": 3, "cache_write_tokens": 5}
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "prompt_tokens_details": details}
    assert read(model, chunk("stop", content="a"), {"usage": usage})[1] == r.Usage(9, 3, 5, 1)
    usage = {"input_tokens": 9, "output_tokens": 1, "input_tokens_details": details}
    assert read(model, completed(usage=usage), api="responses")[1] == r.Usage(9, 3, 5, 1)
