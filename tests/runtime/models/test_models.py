"""The API clients, against the scripted server. The vendors' SDKs are the oracles."""

import email.utils
import json
import threading
import time

import httpx
import pytest

from moorage_runtime import records as r
from moorage_runtime.models import credentials, selection
from moorage_runtime.models import openai as openai_api
from moorage_runtime.models.client import retry_after
from moorage_runtime.models.faults import ContextOverflow, classify_error
from moorage_runtime.settings import ModelSettings, Options
from moorage_versions.base.messages import Failure
from support.asking import ask
from support.conversations import APIS, AUTO, configure, only_session, sessions, shell
from support.model_server import ModelServer, Refusal, Reply

HELLO = [{"role": "user", "content": "hello"}]
REPLIES = [
    Reply("Plain wörds\u2028and 🎉, on\ntwo lines."),
    Reply(
        "Let me look.", [("read", {"path": "a b"}), ("shell", '{"command":  "ls"}')], "Hmm, well."
    ),
    Reply(calls=[("search", {"pattern": '\\d+"é'})], tokens=(900, 0, 3)),
]


def digest(message, usage):
    thinking = [(x.text, x.signature) for x in message.blocks if isinstance(x, r.Thinking)]
    calls = [(call.name, json.loads(call.arguments)) for call in message.calls]
    return message.text, thinking, calls, (usage.input, usage.cached, usage.output)


@pytest.mark.parametrize("reply", REPLIES)
def test_openais_sdk_reads_the_stream_as_we_do(model, reply):
    import openai

    model.script(reply, reply)
    with (
        openai.OpenAI(base_url=model.url, api_key="none") as sdk,
        sdk.chat.completions.stream(model="scripted", messages=HELLO) as stream,
    ):
        theirs = stream.get_final_completion()
    message, usage = theirs.choices[0].message, theirs.usage
    ours = ask(model, "openai")
    assert digest(*ours[:2]) == (
        message.content,
        [(message.reasoning_content, "")] if reply.thinking else [],
        [(x.function.name, json.loads(x.function.arguments)) for x in message.tool_calls or []],
        (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens),
    )
    assert [x.arguments for x in ours[0].calls] == [
        x.function.arguments for x in message.tool_calls or []
    ]
    assert ours[0].text == reply.text and len(ours[0].calls) == len(reply.calls)


@pytest.mark.slow
@pytest.mark.parametrize("reply", REPLIES)
def test_anthropics_sdk_reads_the_stream_as_we_do(model, reply):
    import anthropic

    model.script(reply, reply)
    with (
        anthropic.Anthropic(base_url=model.url.removesuffix("/v1"), api_key="none") as sdk,
        sdk.messages.stream(model="scripted", messages=HELLO, max_tokens=9) as stream,
    ):
        theirs = stream.get_final_message()
    cached = theirs.usage.cache_read_input_tokens
    ours = ask(model, "anthropic")
    assert digest(*ours[:2]) == (
        "".join(x.text for x in theirs.content if x.type == "text"),
        [(x.thinking, x.signature) for x in theirs.content if x.type == "thinking"],
        [(x.name, x.input) for x in theirs.content if x.type == "tool_use"],
        (theirs.usage.input_tokens + cached, cached, theirs.usage.output_tokens),
    )
    assert ours[0].text == reply.text and len(ours[0].calls) == len(reply.calls)


@pytest.mark.parametrize("reply", REPLIES)
def test_openais_sdk_reads_a_response_as_we_do(model, reply):
    import openai

    model.script(reply, reply)
    with (
        openai.OpenAI(base_url=model.url, api_key="none") as sdk,
        sdk.responses.stream(model="m", input=[{"type": "message", **HELLO[0]}]) as stream,
    ):
        theirs = stream.get_final_response()
    usage = theirs.usage
    assert digest(*ask(model, "responses")[:2]) == (
        theirs.output_text,
        [(x.summary[0].text, "") for x in theirs.output if x.type == "reasoning"],
        [(x.name, json.loads(x.arguments)) for x in theirs.output if x.type == "function_call"],
        (usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens),
    )
    assert theirs.output_text == reply.text


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Refusal(529, "Overloaded", "overloaded_error"), "529: Overloaded"),
        (Reply("cut in half", drop=True), "cut off"),
        (Reply("a b", error={"type": "overloaded_error", "message": "Overloaded"}), "Overloaded"),
    ],
)
def test_a_passing_fault_is_retried_with_the_same_bytes(model, api, fault, reason):
    model.script(fault, Reply("whole"))
    message, _, events = ask(model, api)
    assert message.text == "whole"
    assert [reason in event.reason for event in events if isinstance(event, r.Retry)] == [True]
    assert model.requests[0].raw == model.requests[1].raw


def test_a_stalled_stream_is_noticed(model):
    model.script(Reply("a b", hold=threading.Event()))
    with pytest.raises(Failure, match="stalled"):
        ask(model, "openai", stall_timeout=0.3, retries=0)


@pytest.mark.slow
def test_retry_after_is_honoured(model):
    model.script(Refusal(429, headers={"retry-after": "1.2"}), Reply("ok"))
    ask(model, "openai")
    assert model.requests[1].time - model.requests[0].time >= 1.2
    date = email.utils.formatdate(time.time() + 600, usegmt=True)
    assert 500 < retry_after(httpx.Headers({"retry-after": date})) <= 600
    assert retry_after(httpx.Headers({"retry-after": "nan"})) is None


@pytest.mark.parametrize(
    "refused",
    [
        Refusal(400),
        Refusal(401),
        Refusal(429, type="insufficient_quota"),
        Refusal(429, headers={"retry-after": "7200"}),
        Refusal(500, headers={"x-should-retry": "false"}),
        Refusal(307, headers={"location": "/v1/chat/completions"}),
    ],
)
def test_a_lasting_refusal_is_not_retried(model, refused):
    model.script(refused)
    with pytest.raises(Failure, match="refused by the script"):
        ask(model, "openai")
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "error",
    [
        {"type": "exceed_context_size_error", "message": "too much"},
        {"code": "context_length_exceeded", "message": "too much"},
        {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum"},
        "This model's maximum context length is 4096 tokens.",
        [{"error": {"message": "The input token count (9) exceeds the maximum number of tokens"}}],
        {"code": "invalid-argument", "error": "This model's maximum prompt length is 8 but"},
        {"message": "Invalid request: Your request exceeded model token limit: 8 (requested: 9)"},
        {"message": "Input is too long for requested model."},
        {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}},
    ],
)
def test_each_servers_overflow_is_recognised(error):
    assert isinstance(classify_error(error, 400), ContextOverflow)


@pytest.mark.parametrize("api", APIS)
def test_an_emoji_split_between_events_is_whole_again(model, api):
    model.script(Reply(["a\ud83c", "\udf89b", "\ud83c"]))
    assert ask(model, api)[0].text == "a🎉b\ufffd"


def test_calls_that_share_an_index_stay_apart():
    reader = openai_api.Reader()
    for name in "ab":
        call = {"index": 0, "id": name, "function": {"name": "read", "arguments": "{}"}}
        list(reader.feed({"choices": [{"delta": {"tool_calls": [call]}}]}))
    assert reader.blocks() == [r.ToolUse("a", "read", "{}"), r.ToolUse("b", "read", "{}")]


@pytest.mark.parametrize("api", APIS)
def test_a_cut_reply_is_never_a_clean_turn(machine, model, api):
    model.script(Reply("Half a", [("shell", '{"command": "touch ma')], too_long=True))
    assert "token limit" in machine.moorage("--api", api, *AUTO, "-p", "go", status=1).stderr
    assert sessions(machine)[0]["state"] == "stopped"
    before = only_session(machine).read_bytes()
    model.script(Reply("one two three four", drop=True))
    run = machine.moorage("-c", "-p", "more", status=1)  # A pipe cannot take its text back.
    assert (run.stdout, "cut off" in run.stderr) == ("one two\n", True)
    assert only_session(machine).read_bytes() == before


@pytest.mark.parametrize("api", APIS)
def test_bad_calls_get_error_results_and_the_history_stays_valid(machine, model, api):
    calls = [
        ("read", '{"path": '),
        ("read", {"file": 1}),
        ("browse", {}),
        ("read", {"path": "a\0"}),
    ]
    model.script(Reply(calls=calls), Reply("Sorry."))
    machine.moorage("--api", api, "-p", "go")
    broken, unsuitable, gone, null = model.requests[1].results
    assert (
        "do not suit" in broken
        and "It takes path" in unsuitable
        and "/refresh" in gone
        and "null" in null
    )


def test_an_empty_reply_is_mentioned_and_can_be_retried(machine, model):
    model.script(Reply())
    assert "without a word" in machine.moorage("-p", "hello").stderr
    assert machine.moorage("-c", "-p", "/retry").stdout == "You said: hello\n"


def test_an_unreachable_server_is_named(machine, model):
    configure(machine, "[model]\nretries = 0\n")
    with ModelServer() as closed:
        pass
    assert (
        f"cannot reach {closed.url}"
        in machine.moorage("--base-url", closed.url, "-p", "x", status=1).stderr
    )


A, B = "https://a.example/v1", "https://b.example/v1"


@pytest.mark.parametrize(
    ("url", "flag", "config", "env", "sent"),
    [
        ("https://api.openai.com/v1", None, {}, {"OPENAI_API_KEY": "k"}, True),
        ("http://api.openai.com/v1", None, {}, {"OPENAI_API_KEY": "k"}, False),
        (
            "https://api.openai.com/v1",
            None,
            {},
            {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": A},
            False,
        ),
        (A, A, {}, {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}, False),
        (A, None, {}, {"OPENAI_API_KEY": "k\n", "OPENAI_BASE_URL": A + "/"}, True),
        (A, A, {}, {"MOORAGE_API_KEY": "k"}, True),
        (A, None, {}, {"MOORAGE_API_KEY": "k"}, False),
        (A, A, {"base_url": B}, {"MOORAGE_API_KEY": "k"}, False),
        (A, None, {"base_url": A, "api_key": "k"}, {}, True),
        (A, None, {"base_url": A, "api_key_env": "K"}, {"K": "k"}, True),
        (A, A, {"base_url": B, "api_key": "k"}, {}, False),
        (A, A, {"api_key": "k"}, {}, False),
        ("https://api.openai.com/v1", None, {"name": "claude-x", "api_key": "k"}, {}, False),
    ],
)
def test_a_key_goes_only_to_its_own_server(url, flag, config, env, sent):
    key = credentials.key_for(
        r.Model("m", "openai", url), Options(base_url=flag), ModelSettings(**config), env
    )
    assert key == ("k" if sent else None)


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://a:1", "http://u:p@a", "http://a?key=1", "http://a:x"]
)
def test_a_bad_base_url_is_refused(url):
    with pytest.raises(Failure, match="URL"):
        selection.choose(Options(model="m", base_url=url), None, ModelSettings(), {})


def test_a_key_is_never_saved_or_sent_to_a_resumed_sessions_other_server(machine, model):
    key = {"MOORAGE_API_KEY": "made-up-for-this-test"}
    model.script(shell("env"), Refusal(401, "bad key made-up-for-this-test"))
    run = machine.moorage(*AUTO, "-p", "use made-up-for-this-test", env=key, status=1)
    assert model.requests[0].headers["authorization"] == "Bearer made-up-for-this-test"
    assert "MOORAGE_API_KEY" not in model.requests[1].results[0]
    saved = b"".join(path.read_bytes() for path in machine.home.rglob("*") if path.is_file())
    assert b"made-up" not in saved + run.stderr.encode()
    with ModelServer() as other:
        machine.moorage("-c", "-p", "/retry", env=key | other.env)
    assert not other.requests and "authorization" not in model.requests[2].headers


def test_another_model_costs_a_cache_miss_and_gets_no_foreign_thinking(machine, model):
    model.script(Reply("Yes.", thinking="private reasoning"))
    machine.moorage("--api", "anthropic", "-p", "one")
    machine.moorage("-c", "-p", "two", env={"MOORAGE_MODEL": "ignored", "MOORAGE_BASE_URL": None})
    assert model.requests[1].extends(model.requests[0]) and b"c2lnbmVk" in model.requests[1].raw
    assert "one cache miss" in machine.moorage("-c", "--model", "other", "-p", "three").stderr
    assert b"private reasoning" not in model.requests[2].raw
