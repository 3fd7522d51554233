"""How fast the page shows a large store and a long session, and what opened sessions leave."""

import time

import psutil

from benchmarks.sessions import write_session
from benchmarks.timing import medians, row, timed
from support.model_server import ModelServer
from support.serving import Serving, chromium

_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def measure(machine):
    """Rows of (what, measured, baseline, target)."""
    with ModelServer() as model, chromium(machine.root) as browser:
        machine.env |= model.env
        page = browser.new_page()
        few, many = (_store(machine, count) for count in (10, 10_000))
        for serving in few, many:
            page.goto(serving.link)
            page.wait_for_selector("#groups a")  # By then it has kept the token.
        page.goto("about:blank")
        yield from _showing(page, few, many)
        yield from _processes(page, many)


def _store(machine, count):
    """Half of the sessions have a directory each."""
    profile = write_session(machine, f"n{count}", "s00000", 1)
    content = profile.session_file("s00000").read_bytes()
    for number in range(1, count):
        elsewhere = content.replace(b"/work", b"/work%d" % number)
        profile.session_file(f"s{number:05}").write_bytes(elsewhere if number % 2 else content)
    write_session(machine, profile.name, "long", 500)
    machine.moorage("sessions", "--profile", profile.name)  # Any listing builds the index.
    return Serving(machine, "--profile", profile.name)


def _showing(page, few, many):
    def loader(serving, address, selector):
        """A whole page load, with nothing cached, until `selector` is painted."""

        def load():
            page.goto(f"{serving.url}/#/{address}", wait_until="commit")
            page.wait_for_function("x => document.querySelector(x)", arg=selector)
            page.evaluate(_PAINTED)

        def measure_one():
            seconds = timed(load)
            page.goto("about:blank")
            return seconds

        return measure_one

    sidebars = (loader(serving, "new", "#groups a") for serving in (many, few))
    yield row("the sidebar, with 10,000 sessions / with 10", *medians(*sidebars), "1000 ms")
    long, short, among_many = medians(
        loader(few, "session/long", ".items .reply"),
        loader(few, "session/s00000", ".items .reply"),
        loader(many, "session/long", "body:has(#groups a) .items .reply"),
    )
    yield row("a session of 2,000 messages / of 4", long, short, "1000 ms")
    yield row("  with the sidebar of 10,000 / of 10", among_many, long, "1000 ms")


def _processes(page, serving):
    server = psutil.Process(serving.process.pid)
    names = [f"s{number:05}" for number in range(0, 200, 2)]
    for name in names:
        page.goto(f"{serving.url}/#/session/{name}")
        page.wait_for_selector(".items .reply")
    yield "processes after opening 100 sessions", len(server.children()), "", "0"
    for name in names:
        serving.post(f"sessions/{name}/prompt", text="One more thing.")
    time.sleep(5)
    yield "  5 s after a turn in each", len(server.children()), "", "0"
