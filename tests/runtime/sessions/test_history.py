"""What records add up to, and the request bytes that they give."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage_runtime import records as r
from moorage_runtime.agent.compaction import cut_point
from moorage_runtime.models import anthropic, openai
from moorage_runtime.models.api import Request as Asked
from moorage_runtime.models.quirks import Quirks
from moorage_runtime.sessions.history import History, well_formed
from support.model_server import Request


@st.composite
def conversations(draw):
    messages = []
    for number, calls in enumerate(draw(st.lists(st.integers(-2, 3), max_size=12))):
        text = [r.Text("x" * draw(st.integers(0, 300)))]
        ids = [f"c{number}_{n}" for n in range(calls)]
        if calls < 0:
            messages.append(r.Message("user", [r.Text("prompt")]))
            continue
        messages.append(r.Message("assistant", text + [r.ToolUse(x, "read", "{}") for x in ids]))
        messages += [r.Message("user", [r.ToolResult(x, text[0].text)]) for x in ids]
    return messages


def request(api, messages):
    module = {"openai": openai, "anthropic": anthropic}[api]
    prefix = r.Prefix("Be brief.", [r.ToolSchema("read", "Read.", {"z": 1, "a": 2})])
    model = r.Model("m", api, "http://a")
    body = module.body(Asked(model, prefix, well_formed(messages), None, Quirks(model, {})))
    return Request(api, {}, msgspec.json.encode(body), 0)


@given(conversations(), st.sets(st.integers(0, 30)), st.sampled_from(["openai", "anthropic"]))
def test_whatever_is_lost_the_request_is_valid_and_only_grows(messages, lost, api):
    prompt = r.Message("user", [r.Text("go on")])
    kept = [*(message for n, message in enumerate(messages) if n not in lost), prompt]
    first = request(api, kept)
    assert first.problem() is None
    assert request(api, [*kept, prompt]).extends(first)


@given(conversations(), st.booleans())
def test_compaction_never_parts_a_call_from_its_result(messages, keep_recent):
    kept = messages[cut_point(messages, keep_recent=keep_recent) :]
    calls = {call.id for message in kept for call in message.calls}
    assert {result.id for message in kept for result in message.results} == calls
    assert kept or not messages or not messages[-1].is_prompt


def test_a_rewind_takes_back_later_messages_and_compactions():
    one, two, three = (r.Message("user", content=text, seq=n) for n, text in enumerate("abc", 1))
    history = History([one, two, three, r.Compaction("summary", 3, seq=4), r.Rewind(2, seq=5)])
    assert [message.text for message in history.context()] == ["a"]


# Stored sessions depend on these bytes: to change them is to cost every resume its cache.
FROZEN = {
    "openai": (
        '{"model":"m","stream":true,"stream_options":{"include_usage":true},"tools":[{"type":'
        '"function","function":{"name":"read","description":"Read.","parameters":{"z":1,"a":2}}}],'
        '"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"é"},'
        '{"role":"assistant","content":"ok","reasoning":"hm","tool_calls":[{"id":"c.1","type":'
        '"function","function":{"name":"read","arguments":"{\\"b\\": 1.0,\\"a\\":2}"}}]},'
        '{"role":"tool","tool_call_id":"c.1","content":"The result of this call was lost."},'
        '{"role":"assistant","content":"(no reply)"},{"role":"user","content":"on"}]}'
    ),
    "anthropic": (
        '{"model":"m","stream":true,"max_tokens":32000,"cache_control":{"type":"ephemeral"},'
        '"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],'
        '"tools":[{"name":"read","description":"Read.","input_schema":{"z":1,"a":2}}],"messages":'
        '[{"role":"user","content":[{"type":"text","text":"é"}]},{"role":"assistant","content":'
        '[{"type":"thinking","thinking":"hm","signature":"sig"},{"type":"text","text":"ok"},'
        '{"type":"tool_use","id":"c_1","name":"read","input":{"b": 1.0,"a":2}}]},{"role":"user",'
        '"content":[{"type":"tool_result","tool_use_id":"c_1","content":"The result of this call '
        'was lost.","is_error":true}]},{"role":"assistant","content":[{"type":"text","text":'
        '"(no reply)"}]},{"role":"user","content":[{"type":"text","text":"on"}]}]}'
    ),
}


@pytest.mark.parametrize("api", FROZEN)
def test_the_bytes_of_a_request_never_change(api):
    thinking = r.Thinking("hm", "sig", field="reasoning")
    reply = r.Message(
        "assistant", [thinking, r.Text("ok"), r.ToolUse("c.1", "read", '{"b": 1.0,"a":2}')]
    )
    messages = [r.Message("user", content="é"), reply, r.Message("user", content="on")]
    assert request(api, messages).raw.decode() == FROZEN[api]
