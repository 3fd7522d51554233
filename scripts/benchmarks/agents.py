"""What 50 background agents over 3 versions cost, beside a machine that has none."""

import itertools
import time

import psutil

from benchmarks.timing import medians, row, timed
from support import wheels
from support.conversations import agents
from support.machine import Machine, wait_for
from support.model_server import ModelServer, Reply

IDLE_SECONDS = 5


def measure(machine):
    """Rows of (what, measured, baseline, target)."""
    busy, quiet = (Machine(machine.root / name) for name in ("busy", "quiet"))
    question = Reply(calls=[("ask_user", {"question": "Go on?"})])
    with ModelServer(lambda _: question) as model:
        try:
            for version, count in ("1.0", 17), ("1.1", 17), ("1.2", 16):
                for each in busy, quiet:
                    each.install_moorage(version)
                for _ in range(count):
                    busy.moorage("--bg", "-p", "Ask me.", env=model.env)
            wait_for(lambda: [x["state"] for x in agents(busy).values()] == ["blocked"] * 50)
            yield from _compare(busy, quiet)
        finally:
            busy.close()
            quiet.close()


def _compare(busy, quiet):
    def lister(machine):
        return lambda: timed(lambda: machine.moorage("agents"))

    def updater(machine):
        numbers = itertools.count()

        def update():
            wheel = wheels.moorage(machine.root / "wheels", f"2.{next(numbers)}")
            return timed(lambda: machine.moorage("update", "--from", wheel))

        return update

    yield row("agents, with 50 / with none", *medians(lister(busy), lister(quiet)), "2x")

    processes = [psutil.Process(agent["pid"]) for agent in agents(busy).values()]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_SECONDS)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    largest = max(process.memory_info().rss for process in processes)
    yield "the largest idle agent, resident", f"{largest / 1e6:.0f} MB", "", "60 MB"
    yield f"CPU of all 50 in {IDLE_SECONDS} s", f"{used * 1000:.0f} ms", "", "0 ms"

    yield row("update, with 50 / with none", *medians(updater(busy), updater(quiet), runs=7), "1x")
