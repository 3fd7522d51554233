"""What needs the user shows everywhere, and search finds what was said. In real Chromium."""

import os
import re
import signal
import threading

from playwright.sync_api import expect

from support.conversations import only_session, sessions, shell, until
from support.machine import wait_for
from support.model_server import Refusal, Reply
from support.serving import button, delay_network, open_session, said


def rows(page):
    return page.locator("#groups a:not(.place) .name")


def test_a_busy_folder_hides_no_project_and_nothing_that_needs_the_user(machine, model, page):
    machine.moorage("-p", "in a quiet project", cwd=machine.user)
    model.script(
        Refusal(400), Reply(calls=[("ask_user", {"question": "?"})]), shell("kill -9 $PPID")
    )
    machine.moorage("-p", "one that failed", status=1)
    machine.moorage("-p", "one that waits", status=3)
    machine.moorage("--permissions", "auto", "-p", "one that died", status=-9)
    machine.moorage("-p", "filler")
    filler = machine.home / "sessions" / f"{sessions(machine)[0]['id']}.jsonl"
    for number in range(105):
        filler.with_stem(f"filler{number}").write_bytes(filler.read_bytes())
    page.reload()
    expect(page.locator("nav .mark")).to_have_text(["killed", "waiting", "failed"])
    expect(page.get_by_role("link", name="in a quiet project")).to_be_visible()
    expect(page).to_have_title("(3) Moorage")
    expect(rows(page)).to_have_count(8 + 3 + 1)
    button(page, "Show more").click()
    expect(rows(page)).to_have_count(58 + 3 + 1)
    page.get_by_label("Search sessions").fill("is:failed")
    expect(rows(page)).to_have_text(["one that failed"])


def test_the_project_page_follows_its_sessions(machine, model, page):
    model.script(Reply("a b", hold=threading.Event()))
    machine.moorage("--bg", "-p", "at work")
    page.locator("nav").get_by_role("link", name="work", exact=True).click()
    expect(page.locator("main .mark")).to_have_text("running")
    os.kill(sessions(machine)[0]["pid"], signal.SIGKILL)
    expect(page.locator("main .mark")).to_have_text("failed")


def test_search_reads_what_was_said_and_puts_titles_first(machine, model, page):
    machine.moorage("-p", "the walrus")
    machine.moorage("-p", "x" * 80 + " a walrus far in")
    model.script(Reply("In the reply: WALRUS"))
    machine.moorage("-p", "newest")
    search = page.get_by_label("Search sessions")
    search.fill("walrus")
    expect(rows(page)).to_have_text(["the walrus", "newest", re.compile("^xxx")])
    expect(page.locator(".passage").nth(1)).to_contain_text("in the reply: walrus")
    search.fill(machine.root.name)
    expect(page.get_by_text("Nothing matches.")).to_be_visible()

    search.fill("newest")
    expect(rows(page)).to_have_text(["newest"])
    delay_network(page, 700)
    search.fill("the walrus")
    search.press("Enter")
    expect(said(page).first).to_have_text("the walrus")


def test_groups_and_rows_keep_their_places(machine, model, page):
    machine.moorage("-p", "older", cwd=machine.user)
    machine.moorage("-p", "newer")
    expect(rows(page)).to_have_text(["newer", "older"])
    model.script(shell(until("go")))
    machine.moorage("--bg", "--permissions", "auto", "-c", "-p", "more", cwd=machine.user)
    expect(page.locator("nav .mark")).to_have_text("running")
    expect(rows(page)).to_have_text(["newer", "older"])


def test_a_session_is_renamed_exported_and_deleted(machine, page):
    machine.moorage("-p", "hello")
    open_session(page, "hello")
    address = page.url

    def choose(entry):
        button(page, "More").click()
        button(page, entry).click()

    choose("Rename")
    page.get_by_label("Title").fill("A better title")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_text(["A better title"])
    with page.expect_download() as download:
        choose("Export")
    assert download.value.path().read_text().endswith("## Agent\n\nYou said: hello\n")
    choose("Delete")
    assert only_session(machine)
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    wait_for(lambda: not sessions(machine))
    page.wait_for_url("**/#/new")
    page.goto(address)
    expect(page.get_by_role("alert")).to_contain_text("It may have been deleted")
    page.get_by_role("link", name="Start another").click()
    expect(page.get_by_label("Message")).to_be_enabled()
