"""`moorage acp`, driven by the official library's client."""

import asyncio
import base64
import contextlib
import threading

import acp
import pytest
from acp import schema

from support import mcp_server
from support.conversations import shell
from support.model_server import Refusal, Reply


class Editor:
    def __init__(self, *answers):
        self.answers = list(answers)
        self.updates, self.asked = [], []
        self.updated = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        if update.session_update != "available_commands_update":
            self.updated.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        kind = self.answers.pop(0)
        (chosen,) = (option.option_id for option in options if option.kind == kind)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=chosen))

    def text(self, kind):
        return "".join(x.content.text for x in self.updates if x.session_update == kind)


@contextlib.asynccontextmanager
async def opened(machine, editor):
    command = machine.command("moorage")
    async with acp.spawn_agent_process(
        editor, command, "acp", env=machine.env, cwd=machine.bin
    ) as (agent, _):
        hello = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        assert hello.agent_capabilities.load_session
        yield agent


async def say(agent, session, text):
    prompt = [schema.TextContentBlock(text=text)]
    return (await agent.prompt(session_id=session, prompt=prompt)).stop_reason


@pytest.mark.slow
def test_permissions_streaming_and_loading(machine, model):
    model.script(
        Reply(
            calls=[("write", {"path": "a.txt", "content": "hello\n"})], thinking="I should write."
        ),
        shell("touch refused"),
        Reply("All done here."),
    )

    async def work():
        editor = Editor("allow_once", "reject_once")
        async with opened(machine, editor) as agent:
            session = (await agent.new_session(cwd=str(machine.work), mcp_servers=[])).session_id
            assert await say(agent, session, "write it") == "end_turn"
            await agent.close_session(session_id=session)
        assert "+hello" in editor.asked[0].content[0].content.text
        assert editor.text("agent_thought_chunk") == "I should write."
        assert editor.text("agent_message_chunk") == "All done here."
        assert [path.name for path in machine.work.iterdir()] == ["a.txt"]

        editor = Editor()
        async with opened(machine, editor) as agent:
            listed = await agent.list_sessions(cwd=str(machine.work))
            assert [(x.session_id, x.title) for x in listed.sessions] == [(session, "write it")]
            with pytest.raises(acp.RequestError, match="belongs to"):
                await agent.load_session(cwd=str(machine.user), session_id=session, mcp_servers=[])
            await agent.load_session(cwd=str(machine.work), session_id=session, mcp_servers=[])
            assert await say(agent, session, "again") == "end_turn"
        assert editor.text("user_message_chunk") == "write it"
        assert editor.text("agent_message_chunk") == "All done here.You said: again"
        ends = [x.status for x in editor.updates if x.session_update == "tool_call_update"]
        assert ends == ["completed", "failed"]
        assert model.requests[-1].extends(model.requests[-2])

    asyncio.run(work())


@pytest.mark.everywhere
def test_cancel_questions_and_failures(machine, model):
    question = Reply(calls=[("ask_user", {"question": "Colour?"})])
    model.script(Reply("a b", hold=threading.Event()), question, Reply("Blue, then."), Refusal(400))

    async def work():
        editor = Editor()
        async with opened(machine, editor) as agent:
            session = (await agent.new_session(cwd=str(machine.work), mcp_servers=[])).session_id
            turn = asyncio.create_task(say(agent, session, "one"))
            await editor.updated.wait()
            await agent.cancel(session_id=session)
            assert await turn == "cancelled"
            assert await say(agent, session, "paint") == "end_turn"
            assert await say(agent, session, "blue") == "end_turn"
            assert "Colour?" in editor.text("agent_message_chunk")
            assert model.requests[-1].results == ["blue"]
            with pytest.raises(acp.RequestError, match="answered 400"):
                await say(agent, session, "fail")
            assert await say(agent, session, "/retry") == "end_turn"

    asyncio.run(work())


@contextlib.asynccontextmanager
async def in_a_session(machine, editor, servers=()):
    async with opened(machine, editor) as agent:
        made = await agent.new_session(cwd=str(machine.work), mcp_servers=list(servers))
        yield agent, made.session_id


@pytest.mark.slow
def test_stop_reasons_and_the_states_of_a_call_follow_the_spec(machine, model):
    model.script(
        Reply("Hm", stop="content_filter"),
        Reply("Long", too_long=True),
        *(shell("true"), shell("false"), Reply("Done.")),
        Reply("a b", hold=threading.Event()),
    )

    async def work():
        editor = Editor("reject_once", "allow_once")
        async with in_a_session(machine, editor) as (agent, session):
            reasons = [await say(agent, session, text) for text in ("one", "two", "three")]
            assert reasons == ["refusal", "max_tokens", "end_turn"]
            states = [x.status for x in editor.updates if x.session_update.startswith("tool_call")]
            assert states == ["pending", "failed", "pending", "in_progress", "failed"]
            assert await say(agent, session, "/status") == "end_turn"
            assert f"at {model.url}" in editor.text("agent_message_chunk")

            editor.updated.clear()
            turn = asyncio.create_task(say(agent, session, "four"))
            await editor.updated.wait()
            await agent.close_session(session_id=session)
            assert await turn == "cancelled"

    asyncio.run(work())


@pytest.mark.slow
def test_a_blob_is_read_or_named_and_the_editors_mcp_server_is_used(machine, model):
    def blob(name, content):
        contents = schema.BlobResourceContents(uri=name, blob=base64.b64encode(content).decode())
        return schema.EmbeddedResourceContentBlock(resource=contents)

    program, *arguments = mcp_server.COMMAND
    server = schema.McpServerStdio(name="own", command=program, args=arguments, env=[])
    model.script(Reply(calls=[("mcp__own__add", {"a": 2, "b": 3})]))

    async def work():
        editor = Editor("allow_once")
        async with in_a_session(machine, editor, [server]) as (agent, session):
            prompt = [blob("file:///a.txt", b"plain words"), blob("file:///b.png", b"\x89PNG\0")]
            await agent.prompt(session_id=session, prompt=prompt)
        mark = "[file:///b.png is not text, and is left out.]"
        assert model.requests[0].prompt == f"file:///a.txt:\nplain words\n\n{mark}"
        assert editor.text("agent_message_chunk").strip().startswith(mark)
        assert model.requests[-1].results == ["5"]

    asyncio.run(work())
