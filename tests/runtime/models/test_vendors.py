"""Whole sessions against servers that refuse what each vendor refuses."""

import pytest

from moorage_runtime import records as r
from moorage_runtime.models import selection
from moorage_runtime.settings import ModelSettings, Options
from support import editions, vendors
from support.conversations import AUTO, configure, shell
from support.model_server import Refusal, Reply

OVERFLOW = Refusal(400, "prompt is too long")
each_vendor = pytest.mark.parametrize("vendor", vendors.VENDORS, ids=lambda x: x.__name__)


def thinks(command):
    return Reply("Looking.", shell(command).calls * 2, f"I should {command}.")


def flags(vendor):
    return "--api", vendor.api, "--model", vendor.model


@each_vendor
@pytest.mark.slow
@pytest.mark.registry
def test_tools_a_compaction_a_resume_and_an_update(machine, model, vendor):
    model.vendor = vendor
    editions.install(machine, "1.0")

    def turn(prompt, *replies, given=("-c",)):
        model.script(*replies, Reply("Done.", thinking="That is all."))
        first = len(model.requests)
        assert machine.moorage(*given, *AUTO, "-p", prompt).stdout.endswith("Done.\n")
        return model.requests[first], model.requests[-1]

    _, before = turn("early words " * 900, thinks("echo 1"), shell("echo 2"), given=flags(vendor))
    resumed, compacted = turn("go on", thinks("echo 3"), OVERFLOW, Reply("SUMMARY"), thinks("true"))
    assert resumed.extends(before) and b"SUMMARY" in compacted.raw and "3\n" in compacted.results
    editions.update(machine, "2.0")
    updated, _ = turn("after the update", thinks("echo 5"))
    assert updated.extends(compacted) and "edition 1.0" in updated.system
    machine.moorage("-c", "-p", "/refresh")
    refreshed, last = turn("after a refresh", thinks("echo 6"))
    assert "edition 2.0" in refreshed.system and last.extends(refreshed)
    assert b"I should echo 6." in last.raw or vendor is vendors.Gemini
    assert not model.refused


@each_vendor
@pytest.mark.slow
def test_a_turn_goes_on_with_any_vendor_and_none_gets_anothers_extras(machine, model, vendor):
    model.vendor = first = vendors.OpenRouter if vendor is vendors.Gemini else vendors.Gemini
    model.script(thinks("echo 1"), Refusal(402))
    machine.moorage(*flags(first), *AUTO, "-p", "go", status=1)
    assert b"signature" in model.requests[-1].raw
    model.vendor = vendor
    model.script(thinks("echo 2"), Reply("Done."))
    machine.moorage("-c", *flags(vendor), *AUTO, "-p", "/retry")
    moved, before = model.requests[-2:]
    assert b"signature" not in moved.raw.replace(b"thought_signature", b"")
    assert vendors.Vendor.signature.encode() not in moved.raw
    # Only a refusal can tell these two from any other server.
    assert len(model.refused) == (vendor in (vendors.Gemini, vendors.DeepSeek))
    model.refused.clear()
    machine.moorage("-c", "-p", "more")
    assert before.extends(moved) and model.requests[-1].extends(before) and not model.refused


@pytest.mark.parametrize("vendor", [vendors.Claude, vendors.OpenAI], ids=lambda x: x.__name__)
def test_reasoning_that_the_server_no_longer_takes_is_dropped_once(machine, model, vendor):
    model.script(Reply("One.", thinking="old thoughts"), Reply("Two.", thinking="new thoughts"))
    model.vendor = type("OtherAccount", (vendors.Vendor,), {"signature": "stale"})
    machine.moorage(*flags(vendor), "-p", "one")
    model.vendor = vendor
    machine.moorage("-c", "-p", "two")
    machine.moorage("-c", "-p", "three")
    last = model.requests[-1].raw
    assert len(model.refused) == 1 and b"old thoughts" not in last and b"new thoughts" in last


def test_the_newer_name_for_the_limit_is_learnt(machine, model):
    configure(machine, "[models.scripted]\nmax_tokens = 9\n")
    model.script(Refusal(400, "Unsupported parameter. Use 'max_completion_tokens' instead."))
    machine.moorage("-p", "one")
    machine.moorage("-c", "-p", "two")
    assert [x.body.get("max_completion_tokens") for x in model.requests] == [None, 9, 9]


def test_openais_own_server_gets_the_responses_api_in_new_sessions_only():
    def api(recorded=None, env=None, **options):
        return selection.choose(Options(**options), recorded, ModelSettings(), env or {}).api

    assert api(model="gpt") == api(model="gpt", base_url="https://api.openai.com") == "responses"
    assert api(model="gpt", env={"OPENAI_BASE_URL": "http://localhost:1/v1"}) == "openai"
    assert api(r.Model("gpt", "openai", selection.VENDORS["openai"])) == "openai"
