"""A context that has grown too large for the model."""

import pytest

from support.conversations import (
    APIS,
    AUTO,
    configure,
    only_session,
    shell,
)
from support.model_server import Refusal, Reply

OVERFLOW = Refusal(400, "too much", "exceed_context_size_error")


@pytest.mark.parametrize("api", APIS)
def test_a_full_context_is_compacted_and_the_file_keeps_it_all(machine, model, api):
    machine.moorage("--api", api, "-p", "early words " * 500)
    model.script(shell("echo recent"), OVERFLOW, OVERFLOW, Reply("THE SUMMARY"), Reply("Fits."))
    assert machine.moorage("-c", *AUTO, "-p", "go").stdout == "Fits.\n"
    too_long, halved, after = model.requests[-3:]
    assert len(halved.prompt) < len(too_long.prompt) * 0.6 and "early words" in halved.prompt
    assert "THE SUMMARY" in after.texts("user")[0] and b"early words" not in after.raw
    assert after.results == ["recent\n"]
    assert "early words " * 499 in only_session(machine).read_text()
    machine.moorage("-c", "-p", "more")
    assert model.requests[-1].extends(after)


@pytest.mark.slow
def test_compaction_comes_early_with_a_known_window_and_on_request(machine, model):
    configure(machine, "[models.scripted]\ncontext_window = 1000\n")
    model.script(
        Reply("long " * 100, tokens=(900, 0, 10)), Reply("FIRST"), Reply("ok"), Reply("SECOND")
    )
    machine.moorage("-p", "one")
    machine.moorage("-c", "-p", "two")
    assert "FIRST" in model.requests[2].texts("user")[0] and model.requests[2].prompt == "two"
    machine.moorage("-c", "-p", "/compact")
    machine.moorage("-c", "-p", "three")
    assert "FIRST" in model.requests[3].prompt
    assert "SECOND" in model.requests[4].texts("user")[0] and b"FIRST" not in model.requests[4].raw


def test_a_prompt_that_can_never_fit_fails_plainly(machine, model):
    model.respond = lambda request: OVERFLOW
    assert "too much" in machine.moorage("-p", "vast", status=1).stderr
    assert len(model.requests) == 1


@pytest.mark.parametrize("stop", ["length", "content_filter"])
def test_a_summary_that_is_not_whole_replaces_nothing(machine, model, stop):
    machine.moorage("-p", "the early words")
    model.script(Reply("The user wan", stop=stop))
    assert "history stays" in machine.moorage("-c", "-p", "/compact", status=1).stderr
    machine.moorage("-c", "-p", "more")
    assert model.requests[-1].extends(model.requests[0])
