"""Nothing on the page moves unless the user moves it. In real Chromium."""

import json
import threading

from playwright.sync_api import expect

from support.conversations import only_session
from support.model_server import Reply
from support.serving import button, open_session, said, send


def test_a_turn_past_eighty_messages_moves_nothing_that_is_read(machine, model, page):
    machine.moorage("-p", "long")
    with only_session(machine).open("a") as file:
        for number in range(120):
            role = "assistant" if number % 2 else "user"
            file.write(
                json.dumps({"type": "message", "role": role, "content": f"m{number}."}) + "\n"
            )
    open_session(page, "long")
    model.script(Reply("begun and ended", hold=(hold := threading.Event())))
    send(page, "more")
    expect(page.locator(".draft")).to_have_text("begun and")
    (read := page.get_by_text("m41.", exact=True)).scroll_into_view_if_needed()
    before = read.bounding_box()
    hold.set()
    expect(said(page).last).to_have_text("begun and ended")
    expect(button(page, "Stop")).to_be_hidden()
    assert read.bounding_box() == before


def test_streaming_keeps_a_selection_open_thinking_and_a_gentle_scroll(model, page):
    first = ["filler\n\n" * 40 + "Select these words"]
    hold = threading.Event()
    model.script(Reply([*first, " and more.\n\n" + "tail\n\n" * 20], thinking="Hm.", hold=hold))
    send(page, "go")
    expect(page.locator(".draft p").last).to_have_text("Select these words")
    page.locator(".thinking").evaluate("node => node.open = true")
    page.locator(".draft p").last.evaluate(
        "p => getSelection().setBaseAndExtent(p.firstChild, 7, p.firstChild, 12)"
    )
    hold.set()
    expect(button(page, "Stop")).to_be_hidden()
    expect(page.locator(".items .thinking p")).to_be_visible()
    assert page.evaluate("getSelection().toString()") == "these"

    hold = threading.Event()
    model.script(Reply(["again", " and\n\n" + "tail\n\n" * 20], hold=hold))
    page.evaluate("getSelection().removeAllRanges()")
    send(page, "more")
    expect(page.locator(".draft")).to_be_in_viewport()
    expect(page.locator(".draft")).to_have_text("again")
    top = page.locator(".scroll").evaluate("node => { node.scrollTop -= 4; return node.scrollTop }")
    hold.set()
    expect(button(page, "Stop")).to_be_hidden()
    assert page.locator(".scroll").evaluate("node => node.scrollTop") == top


def test_a_click_that_ends_a_selection_moves_nothing(model, page):
    lines = [f"Line {number}.\n\n" for number in range(120)]
    model.script(Reply(lines, hold=(hold := threading.Event())))
    send(page, "go")
    (read := page.get_by_text("Line 58.", exact=True)).dblclick(position={"x": 10, "y": 10})
    hold.set()
    expect(button(page, "Stop")).to_be_hidden()
    before = read.bounding_box()
    read.click(position={"x": 300, "y": 10})
    page.get_by_label("Message").fill("a\nb\nc")  # A new size would have it follow again.
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert read.bounding_box() == before
