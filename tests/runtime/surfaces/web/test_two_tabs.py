"""Two tabs, lost responses, and a stranger on the server's port. In real Chromium."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.conversations import AUTO, sessions
from support.machine import wait_for
from support.model_server import Reply
from support.serving import button, change, open_session, said, send


def beside(page):
    (other := page.context.new_page()).goto(page.url)
    return other


def lose_the_next_response(page, route):
    def deliver_and_cut(intercepted):
        intercepted.fetch()
        intercepted.abort()

    page.route(f"**/api/{route}", deliver_and_cut, times=1)


def write(name):
    return Reply(calls=[("write", {"path": name, "content": "x"})]), Reply("Written.")


def test_a_tab_never_touches_anothers_message(machine, page):
    machine.moorage("-p", "first")
    open_session(page, "first")
    early = beside(page)
    page.get_by_label("Message").fill("mine")
    for number, other in enumerate([early, beside(page)]):
        expect(said(other).first).to_have_text("first")
        expect(other.get_by_label("Message")).to_have_value("")
        send(other, f"theirs {number}")
        expect(said(page).last).to_have_text(f"You said: theirs {number}")
    early.get_by_label("Message").fill("newer")
    for tab, text in (page, "mine"), (early, "newer"):
        tab.reload()
        expect(tab.get_by_label("Message")).to_have_value(text)


def test_a_tab_that_is_merely_open_leaves_a_memory_draft_alone(machine, page):
    machine.moorage("-p", "first")
    page.locator("nav").get_by_role("link", name="work", exact=True).click()
    other = beside(page)
    page.get_by_label("Memory").fill("half a thought")
    for _ in range(2):
        other.wait_for_event("response", lambda response: "/api/projects/" in response.url)
    page.reload()
    expect(page.get_by_label("Memory")).to_have_value("half a thought")


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_saved_edit_turns_up_as_no_draft(machine, model, page, is_lost):
    machine.moorage("-p", "first")
    open_session(page, "first")
    other = beside(page)
    expect(said(other)).to_have_count(2)
    if is_lost:
        lose_the_next_response(page, "sessions/*/edit_message")
    change(page, "first", "Edit", "reworded")
    button(page, "Save and resend").click()
    for tab in page, other:
        expect(said(tab)).to_have_text(["reworded", "You said: reworded"])
        tab.reload()
        expect(said(tab)).to_have_count(2)
        expect(tab.get_by_label("Message")).to_have_value("")
    assert len(model.requests) == 2


def test_sending_again_after_a_lost_response_repeats_nothing(machine, model, page):
    def send_twice(text):
        lose_the_next_response(page, "send")
        with page.expect_event("requestfailed", lambda request: request.url.endswith("/send")):
            send(page, text)
        page.reload()
        expect(page.get_by_label("Message")).to_have_value(text)
        button(page, "Send").click()
        expect(page.get_by_label("Message")).to_have_value("")

    model.script(*write("a"), *write("b"))
    expect(page.get_by_label("Permissions")).to_have_value("ask")
    page.get_by_label("Permissions").select_option("auto")
    send_twice("first")
    expect(page.get_by_label("Permissions")).to_have_value("auto")
    expect(said(page)).to_have_text(["first", "Written."])
    expect(button(page, "Stop")).to_be_hidden()
    send_twice("second")
    expect(said(page)).to_have_count(4)
    expect(button(page, "Stop")).to_be_hidden()
    send_twice("/undo")
    send_twice("!echo ran >>count")
    expect(page.get_by_text("You ran: echo")).to_have_count(1)
    workspace = machine.user / "Moorage"
    assert {x.name: x.read_text() for x in workspace.iterdir()} == {"a": "x", "count": "ran\n"}
    assert len(sessions(machine, "--all")) == 1


def test_undo_takes_the_turn_on_show_whatever_another_tab_has_done(machine, model, page):
    model.script(*write("a"), *write("b"))
    machine.moorage(*AUTO, "-p", "first")
    open_session(page, "first")
    send(page, "/diff")
    expect(button(page, "Undo these changes")).to_be_visible()
    (other := beside(page)).get_by_label("Permissions").select_option("auto")
    send(other, "second")
    expect(said(page)).to_have_count(4)
    expect(button(page, "Stop")).to_be_hidden()
    button(page, "Undo these changes").click()
    expect(page.get_by_text("You undid the changes made for: first")).to_be_visible()
    assert [path.name for path in machine.work.iterdir()] == ["b"]


def test_nothing_that_a_stranger_on_the_port_catches_gets_in(machine, serving, page):
    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            caught.append(self.headers["authorization"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"version": "99", "run": "mine", "proof": "none", "sessions": []}')

        def log_message(self, *_):
            pass

    caught, tokens = [], {serving.authorization["authorization"]}
    page.on("request", lambda request: tokens.add(request.headers.get("authorization")))
    machine.moorage("-p", "first")
    open_session(page, "first")
    page.get_by_label("Message").fill("not yet sent")
    serving.kill()
    with ThreadingHTTPServer(("127.0.0.1", serving.port), Stranger) as stranger:
        threading.Thread(target=stranger.serve_forever, daemon=True).start()
        expect(page.get_by_text("This page needs its token")).to_be_visible()
        wait_for(lambda: caught)
        stranger.shutdown()
    stored = page.evaluate("[...Object.values(localStorage), ...Object.values(sessionStorage)]")
    old = {*tokens, *caught, *(f"Bearer {value}" for value in stored)} - {None}
    serving.start()
    assert len(old) > 2
    for token in old:
        serving.call("GET", "sessions", 401, headers={"authorization": token})
    expect(page.get_by_label("Message")).to_have_value("not yet sent")
    expect(said(page)).to_have_text(["first", "You said: first"])
