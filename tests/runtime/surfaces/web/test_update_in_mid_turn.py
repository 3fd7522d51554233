"""Updating Moorage and restarting the server interrupt nothing. Through the real launcher."""

import threading

import pytest
from playwright.sync_api import expect

from support import wheels
from support.machine import wait_for
from support.model_server import Reply
from support.serving import Serving, open_session, send, shown_session

pytestmark = pytest.mark.registry

# The search tool runs a file of its version in a child, so its answer names the code on disk.
SEARCH = ("search", {"pattern": "absent"})


def edition(version):
    return {"moorage_runtime/tools/grep.py": ("[Nothing matches.]", f"code {version}")}


def update(machine, version, more=None):
    wheel = wheels.moorage(machine.root / "wheels", version, edition(version) | (more or {}))
    machine.moorage("update", "--from", wheel)
    machine.moorage("prune", "--keep", 0)


def tell_which(request):
    if not request.results:
        return Reply(calls=[SEARCH])
    return Reply(f"{request.prompt} ran {request.results[-1].strip()}")


def last_reply(page):
    return page.locator(".items .reply").last


@pytest.fixture
def serving(machine, model):
    model.respond = tell_which
    machine.install_moorage("1.0", edition("1.0"))
    return Serving(machine)


def test_the_turn_outlasts_an_update_and_a_killed_server(machine, model, serving, page):
    hold = threading.Event()
    model.script(Reply(["Before the update,", " and after."], calls=[SEARCH], hold=hold))
    send(page, "old")
    expect(page.locator(".draft")).to_have_text("Before the update,")
    old = shown_session(page)

    update(machine, "2.0")
    serving.kill()
    expect(page.locator("#offline")).to_be_visible()
    machine.moorage("prune", "--keep", 0)
    assert machine.versions() == ["1.0", "2.0"]
    serving.start()

    expect(page.locator("#own-version")).to_have_text("2.0")
    expect(page.locator(".draft")).to_have_text("Before the update,")
    page.get_by_role("link", name="Versions").click()
    expect(page.locator(".version").first).to_contain_text("2.0ActiveServes this page")
    expect(page.locator(".version").last.get_by_role("link")).to_have_text("oldrunning")
    open_session(page, "old")
    hold.set()
    expect(page.locator(".items .reply")).to_have_text(
        ["Before the update, and after.", "old ran code 1.0"]
    )
    expect(page.locator("header .chip")).to_have_text("1.0")
    assert len(model.requests) == 2

    page.get_by_role("link", name="New session").click()
    expect(page.get_by_role("heading", name="What shall we work on?")).to_be_visible()
    send(page, "new")
    expect(last_reply(page)).to_have_text("new ran code 2.0")
    expect(page.locator("header .chip")).to_have_text("2.0")
    assert serving.settled(old)["version"] == "1.0"
    wait_for(lambda: machine.moorage("prune", "--keep", 0) and machine.versions() == ["2.0"])


def test_an_old_server_starts_the_newest_version_unless_pinned(machine, serving, page):
    send(page, "first")
    expect(last_reply(page)).to_have_text("first ran code 1.0")
    session = shown_session(page)
    page.get_by_role("button", name="Pin to 1.0").click()
    expect(page.locator("header .chip")).to_have_text("Pinned to 1.0")
    expect(page.locator("nav").get_by_role("img", name="Pinned to 1.0")).to_be_visible()

    update(machine, "2.0")

    assert serving.texts(serving.begin("other"))[-1] == "other ran code 2.0"
    send(page, "pinned")
    expect(last_reply(page)).to_have_text("pinned ran code 1.0")
    serving.settled(session)
    page.get_by_role("button", name="Unpin from 1.0").click()
    expect(page.locator("header .chip")).to_have_text("1.0")
    send(page, "free")
    expect(last_reply(page)).to_have_text("free ran code 2.0")
    expect(page.get_by_text("Resuming on moorage 2.0; it last ran on 1.0")).to_be_visible()
    assert serving.get("versions")["version"] == "1.0"
    refused = serving.post(f"sessions/{session}/pin", 409, version="7.7")
    assert "7.7" in refused["error"]


def test_the_page_restarts_its_server_on_the_version_that_is_ready(machine, model, serving, page):
    assert "active version already" in serving.post("update", 409)["error"]
    hold = threading.Event()
    model.script(Reply(["Before,", " and after."], hold=hold))
    send(page, "old")
    expect(page.locator(".draft")).to_have_text("Before,")
    page.get_by_label("Message").fill("not yet sent")
    update(machine, "2.0")
    expect(page.locator("#update")).to_contain_text("2.0 is ready")
    with page.expect_event("load"):
        page.get_by_role("button", name="Restart").click()
    expect(page.locator("#own-version")).to_have_text("2.0")
    expect(page.get_by_label("Message")).to_have_value("not yet sent")
    hold.set()
    expect(last_reply(page)).to_have_text("Before, and after.")
    assert serving.get("update")["ready"] is None and serving.process.poll() is None


def test_a_version_whose_server_crashes_does_not_replace_one_that_works(machine, serving, page):
    line = "    workspace = projects.workspace(settings)\n"
    crash = line, "    raise RuntimeError('a fault of 2.0')\n"
    update(machine, "2.0", {"moorage_runtime/surfaces/web/server.py": crash})
    page.get_by_role("button", name="Restart").click()
    expect(page.locator("#update")).to_contain_text("a fault of 2.0")
    assert serving.get("sessions")["version"] == "1.0"
    assert (machine.home / "serve" / "token").read_text().strip() == serving.token
