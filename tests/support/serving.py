"""`moorage serve` as a real process, and a real browser to open it in."""

import contextlib
import os

import httpx

from support import system
from support.machine import wait_for


class Serving:
    """The API's methods check the status, and give the JSON."""

    def __init__(self, machine, *arguments, **options):
        self.machine, self._arguments, self._options = machine, arguments, options
        self._log = machine.root / f"serve-{len(machine.started)}.log"
        self.port = 0
        self.start()

    def start(self):
        """On the port that it had before, if it had one."""
        with self._log.open("a") as log:
            self.process = self.machine.start(
                "moorage",
                "serve",
                "--port",
                self.port,
                *self._arguments,
                stderr=log,
                **self._options,
            )
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.log
        self.url, _, self.token = self.link.partition("/#token=")
        self.port = int(self.url.rpartition(":")[2])
        self.authorization = {"authorization": f"Bearer {self.token}"}

    def kill(self, how=None):
        self.process.send_signal(how) if how else self.process.kill()
        return self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def request(self, method, path, **options):
        options.setdefault("headers", self.authorization)
        return httpx.request(
            method, self.url + path, timeout=120, trust_env=False, verify=False, **options
        )

    def call(self, method, path, status, **options):
        response = self.request(method, f"/api/{path}", **options)
        assert response.status_code == status, response.text
        return response.json()

    def get(self, path, status=200, **query):
        return self.call("GET", path, status, params=query)

    def post(self, path, status=200, **body):
        return self.call("POST", path, status, json=body)

    def begin(self, text, **body):
        return self.post("sessions", 201, text=text, **body)["id"]

    def when(self, session, state):
        """The session, once it is in this state."""
        return wait_for(
            lambda: (now := self.get(f"sessions/{session}"))["state"] == state and now, 180
        )

    def settled(self, session):
        """The session, once its process has gone."""
        wait_for(lambda: not self.get(f"sessions/{session}")["pid"], 180)
        return self.get(f"sessions/{session}")

    def texts(self, session):
        return [message["text"] for message in self.settled(session)["messages"]]


@contextlib.contextmanager
def chromium(home):
    from playwright.sync_api import sync_playwright

    program = system.program("chromium", "chromium-browser")
    # No name resolves, so neither the page nor the browser itself can reach another machine.
    only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            args=[only_here, "--no-proxy-server"],
            env={"HOME": str(home), "PATH": os.defpath},
        )
        with contextlib.closing(browser):
            yield browser


def said(page):
    return page.locator(".items .prompt .bubble, .items .reply")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def change(page, prompt, action, text=None):
    (message := page.locator(".prompt", has_text=prompt)).hover()
    message.get_by_role("button", name=action).click()
    if text:
        page.get_by_label(f"{action} the prompt").fill(text)


def delay_network(page, milliseconds):
    """As over a slow link."""
    conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    tools = page.context.new_cdp_session(page)
    tools.send("Network.enable")
    tools.send("Network.emulateNetworkConditions", conditions | {"latency": milliseconds})


def send(page, text):
    page.get_by_label("Message").fill(text)
    button(page, "Send").click()


def open_session(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    page.get_by_role("heading", name=title).wait_for()


def shown_session(page):
    page.wait_for_url("**/#/session/*")
    return page.url.rpartition("/")[2]
