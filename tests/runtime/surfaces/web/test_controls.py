"""Each control does what it seems to, and each error can be acted on. In real Chromium."""

from playwright.sync_api import expect

from support.conversations import configure, is_gone, shell, until
from support.machine import wait_for
from support.model_server import ModelServer, Refusal, Reply
from support.serving import Serving, button, open_session, said, send, shown_session

AUTO_CONFIG = "[permissions]\nmode = 'auto'\n"
SMALL_TARGETS = """() => [...document.querySelectorAll("button, a[href], summary, select, input")]
    .filter((node) => node.checkVisibility({ visibilityProperty: true }) && !node.disabled)
    .filter((node) => getComputedStyle(node).pointerEvents != "none")
    .filter((node) => !node.closest(".markdown p"))
    .filter((node) => Math.min(node.offsetWidth, node.offsetHeight) < 44)
    .map((node) => node.outerHTML)"""


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_second_click_neither_stops_a_turn_nor_allows_the_next_call(machine, model, page):
    machine.moorage("-p", "first")
    open_session(page, "first")
    model.script(shell("touch one"), shell("touch two"))
    place = middle(button(page, "Send"))
    send(page, "go")
    expect(button(page, "Allow")).to_be_enabled()
    page.mouse.click(*place)
    place = middle(button(page, "Allow"))
    page.mouse.click(*place)
    page.wait_for_function(
        "() => document.querySelector('.question pre')?.innerText.includes('two')"
    )
    assert middle(button(page, "Allow")) == place
    expect(button(page, "Allow")).to_be_enabled()
    page.mouse.move(*place)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "Refuse").click()
    expect(said(page).last).to_have_text("You said: go")
    assert [path.name for path in machine.work.iterdir()] == ["one"]


def test_an_answer_is_sent_as_typed_and_a_cut_reply_goes_on(model, page):
    question = Reply(calls=[("ask_user", {"question": "How many?", "choices": ["few", "many"]})])
    model.script(question, Reply("It begins", too_long=True))
    send(page, "go")
    page.get_by_label("Your answer").fill("2")
    button(page, "Answer").click()
    button(page, "Continue").click()
    expect(said(page).last).to_contain_text("You said: Continue where you stopped.")
    assert model.requests[1].results == ["2"]


def test_always_and_a_saved_rule_outlast_the_turn(machine, model, serving, page):
    model.script(
        shell("echo a"), Reply("First."), shell("echo a"), shell("ls -a"), Reply("Second.")
    )
    send(page, "one")
    expect(page.get_by_label("Question")).to_contain_text("always: this exact command")
    button(page, "Always allow").click()
    expect(said(page).last).to_have_text("First.")
    serving.settled(shown_session(page))
    send(page, "two")
    expect(page.get_by_label("Question")).to_contain_text("save: shell(ls -a)")
    button(page, "Save for this project").click()
    expect(said(page).last).to_have_text("Second.")
    assert '["shell(ls -a)"]' in (machine.home / "config.toml").read_text()
    page.get_by_label("Permissions").select_option("strict")
    send(page, "/permissions")
    expect(page.locator(".result")).to_contain_text("mode: strict")
    expect(page.locator(".result")).to_contain_text("in this project: shell(ls -a)")


def test_a_message_does_not_overtake_a_change_of_mode(machine, model, page):
    configure(machine, AUTO_CONFIG)
    machine.moorage("-p", "first")
    open_session(page, "first")
    held = []

    def hold_the_change(route):
        held.append(route) if "/permissions" in route.request.post_data else route.continue_()

    page.route("**/api/send", hold_the_change)
    model.script(shell("touch ran"), Reply("Over."))
    page.get_by_label("Permissions").select_option("strict")
    send(page, "go")
    page.wait_for_timeout(3000)  # time enough for the message to get ahead
    held[0].continue_()
    expect(said(page).last).to_have_text("Over.")
    assert not (machine.work / "ran").exists()


def test_live_output_steering_jobs_and_undo(machine, model, page):
    configure(machine, AUTO_CONFIG)
    machine.moorage("-p", "first")
    (machine.work / "notes.txt").write_text("old\n")
    open_session(page, "first")
    job = ("start_job", {"command": "echo $$ >pid; echo serving; sleep 600", "wait": 0.3})
    write = ("write", {"path": "notes.txt", "content": "new\n" * 50})
    model.script(Reply(calls=[job, write]), shell(f"seq 7001 7020; {until('go')}"))
    page.get_by_label("Message").press_sequentially("change @not")
    page.get_by_role("option", name="@notes.txt").click()
    page.keyboard.press("Enter")
    expect(page.locator(".live")).to_contain_text("7020")
    expect(page.locator(".working")).to_contain_text("running for")
    send(page, "steer")
    button(page, "Take back").click()
    expect(page.get_by_label("Message")).to_have_value("steer")
    send(page, "steer, then")
    expect(page.locator(".queued")).to_contain_text("steer, then")
    (machine.work / "go").touch()
    expect(said(page).last).to_have_text("You said: steer, then")
    expect(page.locator(".tail").last).to_have_text("7019\n7020\n[Exit status 0.]")
    assert "old\n" in model.requests[-1].texts("user")[1]

    button(page, "Log").click()
    expect(page.locator(".result")).to_contain_text("  serving")
    button(page, "End job 1").click()
    wait_for(lambda: is_gone(int((machine.work / "pid").read_text())))
    expect(page.locator(".job")).to_have_count(0)
    send(page, "/diff")
    button(page, "Review all 52 lines").click()
    assert page.get_by_role("dialog").bounding_box()["height"] > 700
    page.keyboard.press("Escape")
    button(page, "Undo these changes").click()
    expect(page.locator(".event").last).to_contain_text("notes.txt is as it was before")
    send(page, "!cat notes.txt")
    expect(page.locator(".event .output").last).to_have_text("old")


def test_errors_clear_by_themselves_and_a_failed_load_is_repeated(machine, serving, page):
    machine.moorage("-p", "first")
    open_session(page, "first")
    expect(said(page)).to_have_count(2)
    serving.kill()
    send(page, "while it is away")
    error = page.locator("main").get_by_role("alert")
    expect(error).to_contain_text("The server does not answer")
    expect(error.get_by_role("button", name="Try again")).to_be_visible()
    serving.start()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_label("Message")).to_have_value("while it is away")

    serving.kill()
    page.locator("nav").get_by_role("link", name="work", exact=True).click()
    expect(error).to_be_visible()
    serving.start()
    expect(page.get_by_label("Memory")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_wrong_address_and_a_missing_key_are_mended_from_the_page(machine, model, tab):
    machine.env = {key: value for key, value in machine.env.items() if key not in model.env}
    tab.goto(Serving(machine).link)
    send(tab, "hello")
    expect(tab.get_by_role("alert")).to_contain_text("config set model.api_key")
    expect(tab.get_by_role("alert")).not_to_contain_text("export")
    with ModelServer(lambda _: Refusal(401, "no key")) as wrong:
        configure(machine, f"[model]\nname = 'm'\nbase_url = '{wrong.url}'\n")
        button(tab, "Try again").click()
        expect(tab.locator(".items .bad")).to_contain_text(f"this session uses m at {wrong.url}")
        expect(tab.locator(".items .bad")).to_contain_text("moorage config set model.api_key KEY")
        machine.moorage("config", "set", "model.base_url", model.url)
        button(tab, "Try again").click()
        button(tab, "Use the model in my settings").click()
        expect(said(tab).last).to_have_text("You said: hello")


def test_replies_have_links_tasks_and_copy_and_a_finger_can_hit_everything(machine, model, page):
    text = "See https://example.org/a, not setup.py.\n\n- [x] done\n- [ ] open\n\n```\nx = 1\n```"
    model.script(Reply([text], [("shell", {"command": "ls"})], "Hm."))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate(SMALL_TARGETS) == []
    send(page, "go")
    expect(page.locator(".markdown a")).to_have_text(["https://example.org/a"])
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
    expect(page.get_by_role("checkbox")).to_have_count(2)
    for control, copied in ("Copy code", "x = 1\n"), ("Copy reply", text):
        button(page, control).click()
        expect(button(page, control)).to_have_attribute("data-done", "Copied")
        assert page.evaluate("navigator.clipboard.readText()") == copied
    expect(button(page, "Allow")).to_be_enabled()
    button(page, "Sessions").click()
    assert page.evaluate(SMALL_TARGETS) == []
