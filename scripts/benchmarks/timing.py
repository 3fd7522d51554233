"""Taking times side by side."""

import os
import statistics
import time


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(*measures, runs=15):
    """Taken in turns, so that a busy moment hits all alike. The first round only warms up."""
    rounds = [[one() for one in measures] for _ in range(runs + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def row(what, value, base, target):
    return what, f"{value * 1000:.1f} ms, {value / base:.2f}x", f"{base * 1000:.1f} ms", target


def launch(env, *command):
    """A measure of one short command, with as little of our own as can be."""
    words = list(map(str, command))
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]

    def run():
        assert os.waitpid(os.posix_spawn(words[0], words, env, file_actions=quiet), 0)[1] == 0

    return lambda: timed(run)
