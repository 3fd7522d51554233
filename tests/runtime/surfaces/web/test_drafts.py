"""Typed text is never lost, and a project's memory never misleads. In real Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from support.conversations import AUTO, shell
from support.model_server import Refusal, Reply
from support.serving import button, change, delay_network, open_session, said, send


@pytest.fixture
def memory(machine, page):
    """The file. The page shows its editor."""
    machine.moorage("-p", "first")
    (file := next(machine.home.glob("projects/*")) / "memory.md").write_text("- one\n- two\n")
    page.locator("nav").get_by_role("link", name="work", exact=True).click()
    expect(page.get_by_label("Memory")).to_have_value("- one\n- two\n")
    return file


def test_every_draft_outlasts_a_navigation_a_reload_and_its_tab(machine, model, memory, page):
    page.get_by_label("Memory").fill("half a memory")
    page.locator("main").get_by_role("link", name="New session").click()
    page.get_by_label("Message").fill("for the project")
    open_session(page, "first")
    model.script(Reply(calls=[("ask_user", {"question": "Why?"})]))
    send(page, "second")
    page.get_by_label("Your answer").fill("half an answer")
    change(page, "first", "Branch", "half a branch")
    page.get_by_label("Message").fill("half a message")
    address, later = page.url, page.context.new_page()
    page.close()

    later.goto(address)
    expect(later.get_by_label("Your answer")).to_have_value("half an answer")
    expect(later.get_by_label("Branch the prompt")).to_have_value("half a branch")
    expect(later.get_by_label("Message")).to_have_value("half a message")
    button(later, "Stop").click()
    expect(later.get_by_label("Message")).to_have_value("half a message\nhalf an answer")
    later.locator("nav").get_by_role("link", name="work", exact=True).click()
    expect(later.get_by_label("Memory")).to_have_value("half a memory")
    later.locator("nav").get_by_role("link", name="New session").click()
    later.reload()
    expect(later.get_by_label("Message")).to_have_value("for the project")
    button(later, "Send").click()
    expect(said(later).last).to_have_text("You said: for the project")
    assert f"directory is {machine.work}," in model.requests[-1].system
    later.locator("nav").get_by_role("link", name="New session").click()
    expect(later.get_by_label("Message")).to_have_value("")


def test_typing_goes_on_as_a_card_appears_and_refuse_sends_the_reason(machine, model, page):
    model.script(
        Reply("a b", [("shell", {"command": "touch made"})], hold=(hold := threading.Event()))
    )
    send(page, "go")
    expect(page.locator(".draft")).to_have_text("a")
    page.get_by_label("Message").press_sequentially("before ")
    hold.set()
    expect(page.get_by_label("Question")).to_be_visible()
    page.keyboard.type("and after")
    expect(page.get_by_label("Message")).to_have_value("before and after")

    model.script(shell("touch made"))
    page.get_by_label("Or say why not").fill("not in this folder")
    button(page, "Refuse").click()
    expect(page.locator(".call")).to_have_count(2)
    expect(page.get_by_label("Or say why not")).to_have_value("")
    page.get_by_label("Or say why not").fill("ok")
    button(page, "Refuse").click()
    expect(said(page).last).to_have_text("You said: go")
    refused = "The user refused this call"
    assert model.requests[-1].results == [f"{refused}: not in this folder", f"{refused}."]
    expect(page.get_by_label("Message")).to_have_value("before and after")


def test_text_typed_during_a_slow_send_stays(machine, page):
    machine.moorage("-p", "first")
    open_session(page, "first")
    delay_network(page, 700)
    page.get_by_label("Message").fill("second")
    page.keyboard.press("Enter")
    page.keyboard.type("third")
    expect(said(page).last).to_have_text("You said: second")
    expect(page.get_by_label("Message")).to_have_value("third")


def test_a_failed_prompt_and_a_failed_edit_stay_on_the_page(machine, model, page):
    machine.moorage("-p", "first")
    open_session(page, "first")
    model.script(Refusal(400, "no luck"))
    change(page, "first", "Edit", "reworded")
    button(page, "Save and resend").click()
    expect(button(page, "Try again")).to_be_visible()
    send(page, "other")
    expect(said(page)).to_have_text(["first", "You said: first", "other", "You said: other"])
    page.reload()
    expect(page.get_by_label("Not sent")).to_contain_text("reworded")
    button(page, "Send again").click()
    expect(said(page).last).to_have_text("You said: reworded")
    expect(page.get_by_label("Not sent")).to_have_count(0)


def test_a_note_that_the_agent_adds_meanwhile_is_shown_and_kept(machine, model, memory, page):
    page.get_by_label("Memory").fill("- one, reworded\n- two\n")
    model.script(Reply(calls=[("remember", {"note": "three"})]))
    machine.moorage(*AUTO, "-p", "note it")
    expect(page.get_by_role("alert")).to_contain_text("+ - three")
    for _ in range(2):
        button(page, "Save").click()
        expect(page.get_by_text("Saved", exact=True)).to_be_visible()
        expect(page.get_by_label("Memory")).to_have_value(
            both := "- one, reworded\n- two\n- three\n"
        )
        assert memory.read_text() == both
    expect(page.get_by_role("alert")).to_have_count(0)


def test_saved_is_true_after_a_slow_save_and_a_double_click(memory, page):
    delay_network(page, 700)
    page.get_by_label("Memory").fill("sent")
    button(page, "Save").dblclick()
    page.get_by_label("Memory").fill("sent, and more")
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    assert memory.read_text() == "sent"
    expect(page.get_by_role("alert")).to_have_count(0)
    button(page, "Save").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert memory.read_text() == "sent, and more"
