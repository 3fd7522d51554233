"""The user sees what is asked, and how things stand now. In real Chromium."""

import pytest
from playwright.sync_api import expect

from support.conversations import AUTO, configure, shell, until
from support.model_server import Reply
from support.serving import button, open_session, send

# Both ends of its text, or of what shows of it if it scrolls, are on top of all else.
IS_UNCOVERED = """(node) => {
  const { left, top, bottom, height } = node.getBoundingClientRect();
  const shows = (y) => node.contains(document.elementFromPoint(left + 12, y));
  return height > 18 && shows(top + 3) && shows(bottom - 3);
}"""
CHOICES = [
    f"Choice {n}, which takes some words to explain and so fills two lines" for n in range(5)
]


@pytest.mark.parametrize(
    "call",
    [
        ("shell", {"command": "git commit -m '" + "a long message " * 12 + "'"}),
        ("write", {"path": "a.py", "content": "line\n" * 50}),
        ("ask_user", {"question": "Which of these shall I take?", "choices": CHOICES}),
    ],
    ids=lambda call: call[0],
)
def test_on_a_small_phone_nothing_covers_the_question_or_what_it_grants(model, page, call):
    page.set_viewport_size({"width": 375, "height": 553})
    model.script(Reply(calls=[call]))
    send(page, "go")
    expect((card := page.get_by_label("Question")).locator(".own button")).to_be_enabled()
    parts = card.locator("h2, .given, p, .buttons, .own").all()
    assert len(parts) >= 4 and [x.inner_text() for x in parts if not x.evaluate(IS_UNCOVERED)] == []


def test_a_branch_of_a_strict_session_is_strict(machine, model, page):
    configure(machine, "[permissions]\nmode = 'auto'\n")
    machine.moorage("--permissions", "strict", "-p", "first")
    open_session(page, "first")
    expect(page.get_by_label("Permissions")).to_have_value("strict")
    model.script(shell("touch made"))
    page.locator(".prompt").hover()
    button(page, "Branch").click()
    button(page, "Create branch").click()
    expect(page.locator(".call")).to_contain_text("the permissions are strict")


def test_the_count_of_waiting_sessions_goes_on_during_a_search(machine, model, page):
    page.get_by_label("Search sessions").fill("nothing like it")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    model.script(shell("true"))
    machine.moorage("--bg", "-p", "go")
    expect(page).to_have_title("(1) Moorage")


def test_a_directory_that_goes_and_comes_back(machine, page):
    machine.moorage("-p", "first")
    open_session(page, "first")
    away = machine.work.rename(machine.root / "away")
    expect(page.get_by_role("alert")).to_contain_text("is gone")
    away.rename(machine.work)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_label("Message")).to_be_enabled()


def test_a_jobs_log_follows_it_to_its_end_and_stays(machine, model, serving, page):
    machine.moorage(*AUTO, "-p", "first")
    open_session(page, "first")
    command = f"echo $((1+1)); {until('a')}; echo $((2+2)); {until('b')}; echo $((3+3))"
    model.script(Reply(calls=[("start_job", {"command": command, "wait": 0})]))
    send(page, "go")
    button(page, "Allow").click()
    button(page, "Log").click()
    for name, shown in ("a", "2"), ("b", "2 4"):
        expect(page.locator(".log")).to_have_text(shown)
        (machine.work / name).touch()
    expect(page.get_by_label("Log")).to_contain_text("exit status 0")
    serving.settled("last")
    page.reload()
    send(page, "/jobs 1")
    expect(page.locator(".log")).to_have_text("2 4 6")
