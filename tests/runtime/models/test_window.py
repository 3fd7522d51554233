"""A server that drops a part of a request without a word is not believed."""

import httpx
import pytest

from support.conversations import AUTO, shell
from support.llama import llama, ollama
from support.model_server import Raw, Reply
from support.terminal import Terminal

__all__ = ["llama", "ollama"]
pytestmark = pytest.mark.slow


def prose(words):
    return "the tide came in again " * (words // 5)


def counting(model, window):
    """As Ollama, it drops the oldest messages until the rest fits."""

    def respond(request):
        sizes = [len(text) // 4 for _, _, text in request.items]
        own = 1200 if request.body.get("tools") else 100
        is_cut = own + sum(sizes) > window
        while sizes[1:] and own + sum(sizes) > window:
            del sizes[0]
        text = "From a part." if is_cut else "From all." if own > 100 else "The summary."
        return Reply(text, tokens=(min(own + sum(sizes), window), 0, 3))

    model.respond = respond


def test_a_reply_to_half_a_prompt_fails_the_turn_and_runs_nothing(machine, model):
    model.script(reply := shell("touch made"))
    reply.tokens = 2050, 0, 5
    said = machine.moorage(*AUTO, "-p", prose(12_000), status=1).stderr
    assert "read only 2050 tokens" in said and "OLLAMA_CONTEXT_LENGTH=32768 ollama serve" in said
    assert not (machine.work / "made").exists()


def test_a_count_that_falls_is_noticed(machine, model):
    model.script(Reply("One.", tokens=(3900, 0, 2)), Reply("Two.", tokens=(750, 0, 2)))
    machine.moorage("-p", prose(3000))
    assert "read only 750 tokens" in machine.moorage("-c", "-p", prose(300), status=1).stderr


def test_a_count_that_stops_growing_leads_to_a_summary(machine, model):
    counting(model, 4096)
    machine.moorage("-p", prose(900))
    machine.moorage("-c", "-p", prose(900))
    piped = machine.moorage("-c", "-p", prose(900), status=1)
    assert "or make room:  /compact" in piped.stderr  # What a pipe has got cannot be taken back.
    Terminal(machine, "-r", "last").ready().enter("/retry").sees("compacted").sees("From all.", 3)
    assert "From a part" not in machine.moorage("sessions", "export", "last").stdout


@pytest.mark.parametrize(
    ("text", "characters_in_a_token"),
    [(" " * 50_000, 40), ("a b c " * 9000, 4), ("=" * 50_000, 16)],
)
def test_an_honest_count_of_odd_text_is_believed(machine, model, text, characters_in_a_token):
    model.script(Reply("Fine.", tokens=(1200 + len(text) // characters_in_a_token, 0, 1)))
    assert machine.moorage(input=f"a{text}b").stdout == "Fine.\n"


def test_reasoning_that_the_server_leaves_out_is_no_loss(machine, model):
    looking = Reply(calls=[("search", {"pattern": "x"})], thinking="hm", tokens=(1500, 0, 9000))
    model.script(looking, Reply("One.", tokens=(10_600, 0, 2)), Reply("Two.", tokens=(1600, 0, 2)))
    machine.moorage("-p", "one")
    assert machine.moorage("-c", "-p", "two").stdout == "Two.\n"


def test_ollama_tells_its_window_and_gets_no_more_than_that(machine, ollama):
    def run(*words, **options):
        flags = "--base-url", f"{ollama}/v1", "--model", "smollm2"
        return machine.moorage(*flags, *words, **{"status": None, **options})

    refused = run("-p", prose(4000), status=1)
    assert "context of 2048 tokens" in refused.stderr and "OLLAMA_CONTEXT_LENGTH" in refused.stderr
    assert refused.stdout == ""
    assert "dropped" not in run("-p", prose(50)).stderr
    assert " of 2048 tokens" in run("-c", "-p", "/status", status=0).stdout


def test_ollama_behind_a_gateway_is_found_out_by_its_count(machine, model, ollama):
    def pass_on(request):
        url = f"{ollama}/v1/chat/completions"
        return Raw(httpx.post(url, content=request.raw, timeout=300, trust_env=False).text)

    model.respond = pass_on
    said = machine.moorage("--model", "smollm2", "-p", prose(6000), status=1).stderr
    assert "read only 2048 tokens" in said


@pytest.mark.llama
def test_llama_cpp_tells_its_window(machine, llama):
    flags = "--base-url", llama, "--model", "smollm2"
    said = machine.moorage(*flags, "-p", prose(20_000), status=1).stderr
    assert "context of 8192 tokens" in said and "--ctx-size" in said
