"""A command that is told to end leaves no child at work."""

import signal
import threading

import psutil

from support.machine import wait_for


def test_sigterm_ends_uv_too(machine, toy, index):
    toy.wheel("1.0")
    index.intercept = lambda handler, body: threading.Event().wait(30)
    installing = machine.start("moorage", "install", "toy==1.0")
    wait_for(lambda: index.requests)
    children = psutil.Process(installing.pid).children()
    installing.terminate()
    assert installing.wait() == -signal.SIGTERM and children
    wait_for(lambda: all(not c.is_running() or c.status() == "zombie" for c in children), 5)
