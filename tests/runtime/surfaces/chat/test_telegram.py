"""The chat bridge, against a stand-in for the Bot API."""

import contextlib
import itertools
import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage_runtime.surfaces.chat.app import Outgoing
from moorage_runtime.surfaces.chat.telegram_format import pieces
from support.conversations import configure, only_session, sessions, shell
from support.machine import wait_for
from support.model_server import Refusal, Reply
from support.serving import Serving
from support.telegram_server import TOKEN, USER, TelegramServer, covered, problem_with

SECRET = TOKEN.partition(":")[2]


@pytest.fixture
def bot(machine, model):
    with contextlib.closing(TelegramServer()) as server:
        configure(machine, server.config)
        yield server
        machine.close()
    assert not server.problems
    logs = "".join(path.read_text() for path in machine.root.glob("serve-*.log"))
    assert SECRET not in logs
    assert "fault" not in logs


@pytest.fixture
def bridge(machine, bot):
    return Serving(machine)


def ledger(machine):
    return machine.home / "serve" / "telegram-4242.json"


def standing(machine):
    return json.loads(ledger(machine).read_text())["chats"][str(USER)]


def at_rest(machine, bot):
    """All was confirmed, acted on and sent."""
    wait_for(lambda: not bot.unconfirmed)
    wait_for(lambda: not (now := standing(machine))["inbox"] and not now["seen"])


def prompts(model):
    return [request.prompt for request in model.requests]


@pytest.mark.slow
def test_each_chat_has_a_session_in_the_shared_store(machine, model, bot, bridge):
    assert "/sessions" in bot.ask("/start")
    assert bot.ask("one") == "You said: one"
    assert bot.ask("in a group", chat=-77) == "You said: in a group"
    assert bot.ask("/etc/hosts is wrong") == "You said: /etc/hosts is wrong"
    assert model.requests[-1].texts("user") == ["one", "/etc/hosts is wrong"]
    assert bot.ask(None) == "Only text can be read here."
    assert bot.ask("/new@moorage_bot") == "This is a new session."
    assert bot.ask("afresh") == "You said: afresh"
    assert model.requests[-1].texts("user") == ["afresh"]
    rows = sessions(machine, cwd=machine.user / "Moorage")
    assert [row["title"] for row in rows] == ["afresh", "one", "in a group"]
    bridge.settled(rows[0]["id"])
    machine.moorage("sessions", "delete", rows[0]["id"])
    assert bot.ask("after a delete") == "You said: after a delete"


@pytest.mark.slow
def test_a_terminal_session_goes_on_in_the_chat(machine, model, bot, bridge):
    machine.moorage("-p", "from a terminal")
    bot.say("/sessions")
    bot.press(bot.next(), "from a terminal")
    assert bot.hears() == f"Going on with: from a terminal\nin {machine.work}"
    model.script(shell("touch here"))
    bot.say("make a file")
    question = bot.next()
    assert question["text"].startswith("Allow shell(touch here)?\nalways: this exact command")
    bot.press(question, "Allow")
    assert bot.hears() == "You said: make a file"
    assert (machine.work / "here").exists()
    assert "there is no session 'absent'" in bot.ask("/sessions absent")


@pytest.mark.slow
def test_only_listed_users_are_answered(machine, model, bot, bridge):
    model.script(shell("touch here"))
    bot.say("from a stranger", user=666)
    bot.say("make a file", chat=-77)
    question = bot.next()
    bot.press(question, "Allow", user=666)
    bot.say("yes", user=666, chat=-77)
    assert bot.ask("not now", chat=-77) == "You said: make a file"
    assert model.requests[-1].results == ["The user refused this call: not now"]
    assert {message["chat_id"] for message in bot.sent} == {-77}
    assert bridge.log.count("ignoring user 666, who is not in telegram.users") == 1


@pytest.mark.slow
def test_neither_an_early_message_nor_an_old_button_is_an_answer(machine, model, bot, bridge):
    hold = threading.Event()
    model.script(Reply(calls=[("shell", {"command": "touch a"})], hold=hold), shell("touch b"))
    bot.say("go")
    assert "after its current step" in bot.ask("yes")
    hold.set()
    bot.press(first := bot.next(), "Refuse")
    assert bot.hears().startswith("Allow shell(touch b)?")
    bot.press(first, "Allow")
    assert "not open" in bot.hears()
    assert bot.ask("y") == "You said: yes"
    assert [path.name for path in (machine.user / "Moorage").iterdir()] == ["b"]


@pytest.mark.slow
def test_stop_and_retry(model, bot, bridge):
    assert bot.ask("/stop") == "Nothing is running."
    model.script(Reply(hold=threading.Event()), Refusal(400, "no luck"))
    bot.say("slow")
    assert "after its current step" in bot.ask("never sent")
    assert "comes after it" in bot.ask("/new")
    wait_for(lambda: model.requests)
    assert bot.ask("/stop") == "Dropped 1 waiting message."
    assert bot.hears() == "Not sent: never sent\n/resend sends it"
    assert bot.hears() == "interrupted: it was stopped\n/retry goes on"
    assert "no luck" in bot.ask("/retry")
    assert bot.ask("/retry") == "You said: slow"
    assert prompts(model) == ["slow"] * 3


@pytest.mark.slow
def test_a_restart_loses_no_message_reply_or_question(machine, model, bot, bridge):
    model.script(Reply("while it was down", hold=(hold := threading.Event())), shell("true"))
    bot.say("one")
    wait_for(lambda: model.requests)
    bridge.kill()
    hold.set()
    wait_for(lambda: sessions(machine, "--all")[0]["state"] == "done")
    bot.say("two")
    bridge.start()
    heard = itertools.takewhile(
        lambda text: "Allow shell(true)?" not in text, iter(bot.hears, None)
    )
    assert [text for text in heard if "comes after it" not in text] == ["while it was down"]

    wait_for(lambda: (now := standing(machine))["seen"] == now["question"])
    bridge.kill()
    bot.say("yes")
    bridge.start()
    assert bot.hears() == "You said: two"
    assert model.requests[-1].texts("user") == ["one", "two"]
    assert len(model.requests) == 3


@pytest.mark.slow
def test_a_message_that_began_its_turn_is_not_run_again(machine, model, bot, bridge):
    update = bot.say("once")
    assert bot.hears() == "You said: once"
    at_rest(machine, bot)
    bridge.kill()
    # As if it had been killed just after it sent the prompt, with nothing confirmed.
    state = json.loads(ledger(machine).read_text())
    state["chats"][str(USER)]["inbox"] = [{"key": "telegram-4242:500", "text": "once"}]
    ledger(machine).write_text(json.dumps(state))
    bot.unconfirmed.append(update)
    bridge.start()
    assert bot.hears() == "You said: once"  # The reply, which that server had not sent.
    assert bot.ask("next") == "You said: next"
    assert prompts(model) == ["once", "next"]


@pytest.mark.slow
def test_kills_at_any_step_run_each_message_once(machine, model, bot, bridge):
    def received():
        """Messages that wait for the same round are joined into one prompt."""
        return [text for prompt in prompts(model) for text in prompt.split("\n\n")]

    texts = [f"message {number}" for number in range(6)]
    for number, text in enumerate(texts):
        seen = [ledger(machine).read_bytes() if ledger(machine).exists() else b""]

        def has_stepped(seen=seen, text=text, steps=number % 3 + 1):
            if ledger(machine).exists() and (now := ledger(machine).read_bytes()) != seen[-1]:
                seen.append(now)
            return len(seen) > steps or text in received()

        bot.say(text)
        wait_for(has_stepped, 120)
        bridge.kill()
        bridge.start()
    wait_for(lambda: texts[-1] in received(), 180)
    at_rest(machine, bot)
    assert (received(), prompts(model)) == (texts, model.requests[-1].texts("user"))
    replies = {f"You said: {prompt}" for prompt in prompts(model)}
    assert replies <= {message["text"] for message in bot.sent}


def test_an_old_offset_confirms_nothing(machine, bot):
    ledger(machine).parent.mkdir()
    ledger(machine).write_text('{"cursor": "900000 1700000000"}')
    bot.say("numbered lower, after a quiet week")
    Serving(machine)
    assert bot.hears() == "You said: numbered lower, after a quiet week"


@pytest.mark.slow
def test_a_long_reply_is_split_paced_and_sent_again_after_a_429(model, bot, bridge):
    code = "\n".join(f"print('😀 <b>{number}</b> *_[')" for number in range(400))
    model.script(Reply([f"😀 **Bold** <i>a_b</i>\n\n```python\n{code}\n```"]))
    limited = {"ok": False, "error_code": 429, "parameters": {"retry_after": 3}}
    bot.faults["sendMessage"].append((429, limited))
    bot.say("go")
    messages = [bot.next(), bot.next(), bot.next()]
    assert "\n".join(x["text"] for x in messages) == f"😀 Bold <i>a_b</i>\n\n{code}"
    styled = [(entity["type"], covered(x, entity)) for x in messages for entity in x["entities"]]
    assert styled[0] == ("bold", "Bold")
    assert "\n".join(text for kind, text in styled if kind == "pre") == code
    times = [when for method, when in bot.calls if method == "sendMessage"]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert gaps[0] >= 3
    assert min(gaps) >= 1


@pytest.mark.slow
def test_the_token_reaches_no_log_and_no_session(machine, model, bot):
    echo = {"ok": False, "error_code": 409, "description": f"Conflict at /bot{TOKEN}/getUpdates"}
    bot.faults["getUpdates"] += [(409, echo), (502, f"<html>no route to /bot{TOKEN}</html>")]
    configure(machine, f"{bot.config}[permissions]\nmode = 'auto'\n")
    bridge = Serving(machine)
    model.script(shell('cat "$MOORAGE_HOME/config.toml"'))
    assert bot.ask("show the config") == "You said: show the config"
    assert "Conflict at /bot4242:[token hidden]/" in bridge.log
    assert "HTTP 502" in bridge.log
    assert 'token = "[key hidden]"' in model.requests[-1].results[0]
    at_rest(machine, bot)
    assert SECRET not in only_session(machine).read_text()
    assert SECRET not in machine.moorage("config", "get").stdout

    machine.moorage("config", "set", "telegram.token", f"{TOKEN} x")
    refused = machine.moorage("serve", "--port", 0, status=1).stderr
    assert "is not a bot's token" in refused
    assert SECRET not in refused


@pytest.mark.slow
def test_a_second_server_takes_over_the_bot_when_the_first_ends(machine, model, bot, bridge):
    assert bot.ask("one") == "You said: one"
    second = Serving(machine)
    wait_for(lambda: "Waiting for the other `moorage serve`" in second.log)
    at_rest(machine, bot)
    bridge.kill()
    assert bot.ask("two") == "You said: two"
    assert model.requests[-1].texts("user") == ["one", "two"]


@pytest.mark.slow
def test_each_topic_has_its_session_and_its_replies(model, bot, bridge):
    for topic in 5, 6, 5:
        bot.say(f"in {topic}", chat=-77, message_thread_id=topic, is_topic_message=True)
        assert bot.next()["message_thread_id"] == topic
    assert model.requests[-1].texts("user") == ["in 5", "in 5"]
    bot.say("a reply, in no topic", chat=-77, message_thread_id=9)
    assert "message_thread_id" not in bot.next()


@pytest.mark.slow
def test_what_is_not_meant_for_the_bot_gets_no_answer_and_a_link_keeps_its_url(model, bot, bridge):
    assert bot.ask("one") == "You said: one"
    bot.say("/new@SomeOtherBot")
    bot.deliver(new_chat_members=[{"id": 7}])
    bot.deliver(pinned_message={"chat": {"id": USER}, "text": "pinned"})
    link = {"type": "text_link", "offset": 7, "length": 4, "url": "https://example.org/a"}
    bot.say("😀 see this now", entities=[link])
    assert bot.hears().startswith("You said: 😀")
    assert model.requests[-1].texts("user") == ["one", "😀 see this (https://example.org/a) now"]


@pytest.mark.slow
def test_a_group_that_becomes_a_supergroup_keeps_its_reply_and_its_session(model, bot, bridge):
    model.script(Reply("late reply", hold=(hold := threading.Event())))
    bot.say("one", chat=-77)
    wait_for(lambda: model.requests)
    bot.supergroups[-77] = -100077
    hold.set()
    assert [(sent := bot.next())["chat_id"], sent["text"]] == [-100077, "late reply"]
    bot.deliver(chat=-100077, migrate_from_chat_id=-77)
    assert bot.ask("two", chat=-100077) == "You said: two"
    assert model.requests[-1].texts("user") == ["one", "two"]


@pytest.mark.slow
def test_a_reply_before_a_steering_message_is_sent_and_always_outlasts_the_turn(model, bot, bridge):
    model.script(Reply("first reply", hold=(hold := threading.Event())), shell("true"))
    bot.say("one")
    wait_for(lambda: model.requests)
    assert "after its current step" in bot.ask("two")
    hold.set()
    assert bot.hears() == "first reply"
    bot.press(bot.next(), "Always allow")
    assert bot.hears() == "You said: two"
    model.script(shell("true"))
    assert bot.ask("three") == "You said: three"
    assert "allowed in this conversation: shell(true)" in bot.ask("/permissions")


MARKS = ["**", "*", "`", "```\n", "\n", "\n\n", "- ", "> ", "# ", "|a|\n|-|\n", "[a](b)", "~~", " "]
TEXTS = st.lists(st.sampled_from([*MARKS, "a", "😀" * 1500, "x" * 4095]), max_size=25).map("".join)


@given(TEXTS, TEXTS)
def test_any_text_fits_and_none_is_lost(markdown, text):
    found = pieces(Outgoing(markdown, text))
    assert not any(map(problem_with, found))
    sent = "".join(piece["text"] for piece in found)
    assert "".join(sent.split()).endswith("".join(text.split()))
    if "```" not in markdown and "|" not in markdown:  # These can swallow the rest of a line.
        assert sent.count("😀") == (markdown + text).count("😀")
