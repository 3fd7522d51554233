"""The first request and an idle agent's memory, beside those of the latest release."""

import contextlib
import time

import psutil

from benchmarks.timing import medians, row
from support import released, wheels
from support.conversations import agents
from support.machine import Machine
from support.model_server import ModelServer, Reply


def measure(machine):
    """Rows of (what, measured, baseline, target)."""
    tree = released.tree_of(released.LATEST, machine.root / "tree")
    with ModelServer() as model, contextlib.closing(Machine(machine.root / "old")) as old:
        old.moorage("setup", "--no-start", "--from", wheels.moorage(old.root, "1.0", None, tree))

        def starter(each):
            def until_request():
                start = time.perf_counter()
                each.moorage("-p", "hello", env=model.env)
                return model.requests[-1].time - start

            return until_request

        def idle_megabytes(each):
            model.script(Reply(calls=[("ask_user", {"question": "Go on?"})]))
            agent = each.moorage("--bg", "-p", "Ask me.", env=model.env).stdout.strip()
            each.moorage("agents", "wait", agent, status=3)
            return psutil.Process(agents(each)[agent]["pid"]).memory_info().rss / 1e6

        times = medians(starter(machine), starter(old), runs=60)
        yield row("-p, to the first request / on the latest release", *times, "1x")
        now, before = idle_megabytes(machine), idle_megabytes(old)
        yield (
            "an idle agent / on the latest release",
            f"{now:.1f} MB, {now / before:.2f}x",
            f"{before:.1f} MB",
            "1x",
        )
