"""`shop`, a web app for gunicorn, set up as the guide to servers says."""

import collections
import contextlib
import http.client
import re
import threading
import time

from support import systemd, wheels
from support.machine import wait_for
from support.servers import free_port

CODE = """
import os, sys, time

BEGAN = time.monotonic()

def app(environ, start_response):
    is_well = time.monotonic() - BEGAN < {lasts}
    start_response("200 OK" if is_well else "500 Internal Server Error", [])
    return [b"{version}"]

def main():
    if sys.argv[1:] == ["backup"]:
        with open(os.path.expanduser("~/backups"), "a") as file:
            print("{version}", file=file)
    print("shop {version}")
"""


def release(machine, version, lasts=1e9):
    """Into the machine's folder of wheels. After `lasts` seconds it answers only with errors."""
    files = {"shop.py": CODE.format(version=version, lasts=lasts)}
    options = {"commands": {"shop": "shop:main"}, "requires": ["gunicorn"]}
    wheels.write(machine.root / "wheels", "shop", version, files, **options)
    machine.env["UV_FIND_LINKS"] = str(machine.root / "wheels")


def section(heading, language="sh"):
    """Its blocks of code, as one."""
    page = (wheels.CHECKOUT / "docs/servers.md").read_text()
    text = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.S))


@contextlib.contextmanager
def served(machine):
    """Gives the port of shop 1.0. Everything is in its usual place in the user's folder."""
    del machine.env["MOORAGE_HOME"], machine.env["MOORAGE_BIN_DIR"]
    machine.home, machine.bin = machine.user / ".local/share/moorage", machine.user / ".local/bin"
    machine.env["PATH"] = f"{machine.bin}:{machine.env['PATH']}"
    machine.install_moorage("1.0")
    release(machine, "1.0")
    port = free_port()
    with systemd.of_the_user(machine):
        script = "".join(map(section, ["The service", "Commands around a switch", "The timer"]))
        machine.run("sh", "-ec", script.replace("8000", str(port)))
        machine.run("systemctl", "--user", "stop", "moorage-update.timer")  # the hour may strike
        wait_for(lambda: answer(port) == "200 1.0")
        yield port


def answer(port):
    """The status and the version, or the kind of error."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/")
        response = connection.getresponse()
        return f"{response.status} {response.read().decode()}"
    except (OSError, http.client.HTTPException) as error:
        return type(error).__name__
    finally:
        connection.close()


@contextlib.contextmanager
def load(port, clients=4, pause=0.02):
    """Gives the times that the requests took, by their answers."""
    answers, over = collections.defaultdict(list), threading.Event()

    def ask():
        while not over.wait(pause):
            began = time.monotonic()
            said = answer(port)
            answers[said].append(time.monotonic() - began)

    threads = [threading.Thread(target=ask) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield answers
    finally:
        over.set()
        for thread in threads:
            thread.join()
