"""The page, in real Chromium."""

import os
import re
import shutil
import signal
import threading

from playwright.sync_api import expect

from support.conversations import AUTO, configure, is_gone, only_session, sessions, shell, until
from support.machine import wait_for
from support.model_server import Refusal, Reply
from support.serving import button, change, open_session, said, send, shown_session
from support.terminal import Terminal

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b id=own>bold"


def two_turns(machine):
    machine.moorage("-p", "one")
    machine.moorage("-c", "-p", "two")
    return only_session(machine)


def test_a_terminal_session_goes_on_in_its_own_directory(machine, model, page):
    configure(machine, "[models.scripted]\ninput_price = 1000\noutput_price = 1000\n")
    machine.moorage("-p", "begun in a terminal")
    earlier = model.requests[-1]
    open_session(page, "begun in a terminal")
    expect(page.get_by_role("region", name="work")).to_contain_text("begun in a terminal")

    model.script(shell("pwd | tee here"), Reply("It ran."))
    send(page, "where are you?")
    expect(page.get_by_label("Question")).to_contain_text("shell(pwd | tee here)")
    expect(page.locator("nav .mark")).to_have_text("waiting")
    button(page, "Allow").click()

    expect(said(page).last).to_have_text("It ran.")
    assert (machine.work / "here").read_text() == f"{machine.work}\n"
    assert model.requests[-1].extends(earlier)
    expect(page.locator(".output")).to_have_count(0)
    page.locator(".call summary").click()
    expect(page.locator(".output")).to_have_text(str(machine.work))
    expect(page.locator(".meter")).to_have_text("300 in (120 cached) · 30 out · $0.33")
    # The open page keeps no process, so the terminal can have the session back.
    wait_for(lambda: not sessions(machine)[0]["pid"])
    machine.moorage("-c", "-p", "back in the terminal")
    expect(said(page).last).to_have_text("You said: back in the terminal")


def test_a_branch_leaves_the_original_and_shows_beside_it(machine, page):
    original = two_turns(machine)
    before = original.read_bytes()
    open_session(page, "one")
    change(page, "two", "Branch", "another two")
    button(page, "Create branch").click()

    expect(page.locator("header")).to_contain_text("Branched from one")
    branched = ["one", "You said: one", "another two", "You said: another two"]
    expect(said(page)).to_have_text(branched)
    page.get_by_role("link", name="Side by side").click()
    left, right = page.locator(".session").nth(0), page.locator(".session").nth(1)
    expect(said(left)).to_have_text(["one", "You said: one", "two", "You said: two"])
    expect(said(right)).to_have_text(branched)
    assert left.bounding_box()["x"] + left.bounding_box()["width"] <= right.bounding_box()["x"]
    assert original.read_bytes() == before


def test_an_edit_drops_what_followed_and_resends(machine, model, page):
    path = two_turns(machine)
    before = path.read_bytes()
    open_session(page, "one")
    change(page, "one", "Edit", "one, mended")
    warning = re.compile("dropped text stays in the .* file, and changes .* tools are not undone")
    expect(page.locator(".editor")).to_contain_text(warning)
    button(page, "Save and resend").click()

    expect(said(page)).to_have_text(["one, mended", "You said: one, mended"])
    assert model.requests[-1].items == [("user", None, "one, mended")]
    assert only_session(machine).read_bytes().startswith(before)


def test_a_reload_in_mid_turn_loses_nothing(model, page):
    pieces = ["# Plan\n\n", "First **half**.", " Second half.", "\n\nThe end."]
    model.script(Reply(pieces, hold=(hold := threading.Event())))
    send(page, "think aloud")
    expect(page.locator(".draft strong")).to_have_text("half")
    page.get_by_label("Message").fill("not sent yet")

    page.reload()

    expect(page.locator(".draft :is(h1, p)")).to_have_text(["Plan", "First half."])
    expect(page.get_by_label("Message")).to_have_value("not sent yet")
    expect(page.locator("nav .mark")).to_have_text("running")
    hold.set()
    expect(button(page, "Stop")).to_be_hidden()
    whole = ["Plan", "First half. Second half.", "The end."]
    expect(page.locator(".reply :is(h1, p)")).to_have_text(whole)
    assert len(model.requests) == 1


def test_markup_stays_text_everywhere(machine, model, page):
    page.on("dialog", lambda _: page.close())
    (folder := machine.root / "<i id=own>folder").mkdir()
    (folder / "page.html").write_text(MARKUP)
    links = "[a](javascript:alert(3)) ![b](http://pictures.invalid/b.png) [c](/#token=x)"
    reply = f'{MARKUP}\n\n{links}\n\n```"><b id=own>\n{MARKUP}\n```\n\n```html\n{MARKUP}\n```'
    calls = [("read", {"path": "page.html"}), ("write", {"path": "<b id=own>", "content": MARKUP})]
    model.script(Reply(calls=calls, thinking=MARKUP), Reply(reply))
    machine.moorage(*AUTO, "-p", MARKUP, cwd=folder)
    open_session(page, MARKUP)
    page.locator(".call summary").first.click()
    model.script(Reply([MARKUP, "."], hold=(hold := threading.Event())))
    send(page, "more")

    for part in "h1", ".bubble", ".output", ".diff", ".thinking", ".items .markdown p", ".draft":
        expect(page.locator(part).first).to_contain_text(MARKUP)
    expect(page.locator(".markdown pre")).to_have_text([MARKUP, MARKUP])
    expect(page.locator(".subtitle")).to_have_text(str(folder))
    expect(page.locator("nav .place")).to_have_text(folder.name)
    expect(page.locator("#own, main img, body script")).to_have_count(0)
    expect(page.locator(".markdown a[href]")).to_have_attribute("href", re.compile("^http://pic"))
    hold.set()


def test_a_live_terminal_is_watched_and_answered(machine, model, page):
    model.script(Reply(calls=[("ask_user", {"question": "Which?", "choices": ["red", "blue"]})]))
    terminal = Terminal(machine).ready().enter("paint it").sees("Which?")
    open_session(page, "paint it")
    button(page, "blue").click()
    terminal.sees("You said: paint it").ready()
    assert model.requests[-1].results == ["blue"]

    send(page, "from the page")
    terminal.sees("You said: from the page").ready().enter("from the terminal")
    expect(said(page).last).to_have_text("You said: from the terminal")
    terminal.quit()


def test_stop_ends_the_command_and_a_failure_can_be_continued(machine, model, page):
    configure(machine, "[permissions]\nmode = 'auto'\n")
    workspace = machine.user / "Moorage"
    model.script(shell(f"echo $$ >pid; {until('never')}"), Refusal(400, "no luck"))
    send(page, "wait")
    wait_for((workspace / "never.reached").exists)
    button(page, "Stop").click()
    expect(page.locator(".note")).to_have_text("Interrupted: it was stopped")
    wait_for(lambda: is_gone(int((workspace / "pid").read_text())))

    button(page, "Continue").click()
    expect(page.locator(".items .bad")).to_contain_text("no luck")
    button(page, "Try again").click()
    expect(said(page).last).to_have_text("You said: wait")


def test_a_turn_whose_process_is_killed_shows_what_it_had(model, serving, page):
    model.script(Reply("half of it", hold=threading.Event()))
    send(page, "go")
    expect(page.locator(".draft")).to_have_text("half of")
    os.kill(serving.get(f"sessions/{shown_session(page)}")["pid"], signal.SIGKILL)
    expect(page.locator(".note")).to_contain_text("its process was killed")
    expect(said(page)).to_have_text(["go", "half of"])


def test_a_directory_that_is_gone_is_named(machine, page):
    (folder := machine.root / "short-lived").mkdir()
    machine.moorage("-p", "hello", cwd=folder)
    shutil.rmtree(folder)
    open_session(page, "hello")
    expect(page.get_by_role("alert")).to_contain_text(f"The directory {folder} is gone")
    expect(page.get_by_label("Message")).to_be_disabled()


def test_a_memory_typed_on_the_page_reaches_a_session_of_the_chosen_project(machine, model, page):
    machine.moorage("-p", "first")
    page.locator("nav").get_by_role("link", name="work", exact=True).click()
    page.get_by_label("Memory").fill("Tabs, never spaces.")
    button(page, "Save").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    page.locator("nav").get_by_role("link", name="New session").click()
    page.get_by_label("Project", exact=True).select_option(label="work")
    send(page, "second")
    expect(said(page).last).to_have_text("You said: second")
    assert f"directory is {machine.work}," in model.requests[-1].system
    assert "Tabs, never spaces." in model.requests[-1].system


def test_the_keyboard_is_enough(machine, model, page):
    machine.moorage("-p", "apples")
    machine.moorage("-p", "pears")
    keys = page.keyboard
    keys.press("Control+k")
    keys.type("APP")
    expect(page.locator("#groups a:not(.place)")).to_have_text([re.compile("^apples")])
    keys.press("Enter")
    expect(said(page)).to_have_count(2)

    model.script(shell("touch allowed"))
    keys.type("two")
    keys.press("Shift+Enter")
    keys.type("lines")
    keys.press("Enter")
    expect(button(page, "Allow")).to_be_enabled()
    while not button(page, "Allow").evaluate("node => node === document.activeElement"):
        keys.press("Shift+Tab")
    keys.press("Enter")
    expect(said(page).last).to_have_text("You said: two lines")
    assert model.requests[-1].prompt == "two\nlines"
    assert (machine.work / "allowed").exists()
    expect(page.get_by_label("Message")).to_be_focused()


def test_a_phone_needs_no_sideways_scrolling(machine, model, page):
    wide = "x" * 300
    model.script(Reply(f"{wide}\n\n```\n{wide}\n```\n\n| {wide} |\n|---|\n| 1 |"))
    machine.moorage("-p", wide)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_role("navigation")).to_be_hidden()
    button(page, "Sessions").click()
    open_session(page, "xxx")
    expect(page.get_by_role("navigation")).to_be_hidden()
    expect(page.locator("table")).to_be_visible()
    for part in "body", "header", ".scroll", "footer":
        assert page.locator(part).evaluate("node => node.scrollWidth") <= 360, part


def test_earlier_messages_load_and_keep_their_index(machine, model, page):
    (machine.home / "sessions").mkdir(exist_ok=True)
    lines = ['{"type":"meta","format":1,"id":"long"}', '{"type":"title","title":"A long one"}']
    for number in range(200):
        role = "assistant" if number % 2 else "user"
        lines.append(f'{{"type":"message","role":"{role}","content":"m{number}."}}')
    (machine.home / "sessions" / "long.jsonl").write_text("\n".join([*lines, ""]))
    open_session(page, "A long one")
    expect(said(page).last).to_be_in_viewport()
    expect(said(page).first).to_have_text("m120.")
    change(page, "m122.", "Edit", "new")
    page.get_by_role("button", name="Show earlier").click()
    expect(said(page)).to_have_count(199)  # And the open editor.
    button(page, "Save and resend").click()
    expect(said(page).last).to_have_text("You said: new")
    assert [text for _, _, text in model.requests[-1].items[-2:]] == ["m121.", "new"]
    assert f"directory is {machine.user / 'Moorage'}," in model.requests[-1].system


def test_the_page_is_locked_without_its_token(machine, serving, tab):
    machine.moorage("-p", "a private title")
    tab.goto(f"{serving.url}/#token={'x' * 43}")
    expect(tab.get_by_role("heading", name="This page needs its token")).to_be_visible()
    assert "a private title" not in tab.content()

    tab.goto(serving.link)
    expect(tab.get_by_text("a private title")).to_be_visible()
    assert serving.token not in tab.url
    tab.goto(f"{serving.url}/#token=wrong")  # As another site could.
    tab.wait_for_url("**/#/new")
    tab.reload()
    expect(tab.get_by_text("a private title")).to_be_visible()
