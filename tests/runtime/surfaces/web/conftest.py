import pytest
from playwright.sync_api import expect

from support.serving import Serving, chromium

expect.set_options(timeout=90_000)


@pytest.fixture
def serving(machine, model):
    """Started in a folder that no session may ever use."""
    (elsewhere := machine.root / "where serve started").mkdir()
    server = Serving(machine, cwd=elsewhere)
    yield server
    assert not list(elsewhere.iterdir())
    assert "Traceback" not in server.log, server.log


@pytest.fixture(scope="module")  # No wider: Playwright holds this thread's event loop.
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def tab(browser):
    """It fails the test on a script error, a breach of the policy, or a request to another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(90_000)
    page, faults = context.new_page(), []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    page.on("console", on_console)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda x: x.url.startswith("http://127.0.0.1:") or faults.append(x.url))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def page(tab, serving):
    tab.goto(serving.link)
    expect(tab.get_by_label("Message")).to_be_visible()
    return tab
