"""How fast a conversation starts, lists, saves and resumes, each beside its baseline."""

import os
import subprocess
import time

import pexpect
import psutil

from benchmarks.timing import medians, row, timed
from moorage_runtime import records as r
from moorage_runtime.agent import prompt
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import jsonl
from moorage_runtime.sessions.session import Session
from moorage_versions.base.home import Home
from support.model_server import ModelServer


def measure(machine):
    """Rows of (what, measured, baseline, target), on a machine where Moorage is installed."""
    with ModelServer() as model:
        machine.env |= model.env
        yield from first_request(machine, model)
        yield from listing(machine, 10_000, 10, "2x")
        yield from searching(machine)
        yield from saving(machine)
        yield from resuming(machine)


def first_request(machine, model):
    def until_request():
        start = time.perf_counter()
        machine.moorage("--profile", "start", "-p", "hello")
        return model.requests[-1].time - start

    python = machine.active() / "bin" / "python"
    bare = lambda: timed(lambda: subprocess.run([python, "-I", "-c", "pass"]))  # noqa: E731
    yield row("-p, to the first request / python -c pass", *medians(until_request, bare), "16.7x")


def write_session(machine, profile, name, turns):
    """Each turn is a prompt, a call, 2 kB of output and a reply."""
    where = Profile(Home(machine.home), profile)
    records = [
        r.Meta(r.FORMAT, name, str(machine.work)),
        r.Title("A task"),
        prompt.prefix(where, machine.work),
    ]
    for number in range(turns):
        call = r.ToolUse(f"call_{number}", "shell", '{"command": "make test"}')
        records += [
            r.Turn("1.0"),
            r.Message("user", [r.Text("Please run the tests, and tell me what fails.")]),
            r.Message("assistant", [call]),
            r.Usage(9000, 8000, 0, 40),
            r.Message("user", [r.ToolResult(call.id, "test_something.py ........ [ok]\n" * 60)]),
            r.Message("assistant", [r.Text("All of them **pass**, in `test_something.py`.")]),
            r.Usage(9600, 9000, 0, 20),
            r.End("done"),
        ]
    for seq, record in enumerate(records, 1_800_000_000_000_000):
        record.seq = seq
    where.sessions.mkdir(parents=True, exist_ok=True)
    where.session_file(name).write_bytes(jsonl.encode(records))
    return where


def session_of(machine, megabytes):
    return write_session(machine, f"mb{megabytes}", "a", megabytes * 10**6 // 2870)


def listing(machine, large, small, target):
    for count in small, large:
        first = write_session(machine, f"n{count}", "20260101-000000-0000", 1)
        content = first.session_file("20260101-000000-0000").read_bytes()
        for number in range(1, count):
            elsewhere = content.replace(b"/work", b"/work%d" % number)  # Half have a folder each.
            path = first.session_file(f"20260101-000000-{number:04x}")
            path.write_bytes(elsewhere if number % 2 else content)

    def lister(profile):
        return lambda: timed(lambda: machine.moorage("sessions", "--profile", profile))

    cold = lister(f"n{large}")()
    many, few = medians(lister(f"n{large}"), lister(f"n{small}"))
    yield row(f"`sessions`, among {large:,} / among {small:,}", many, few, target)
    yield row("  the one listing that rebuilds a deleted index", cold, few, "")


def searching(machine):
    """Each session has ten turns, and one in a thousand has the word."""
    where = write_session(machine, "said", "s0", 10)
    content = where.session_file("s0").read_bytes()
    for number in range(1, 10_000):
        word = b"walrus" if number % 1000 == 1 else b"tests"
        where.session_file(f"s{number}").write_bytes(content.replace(b"the tests", b"the " + word))

    def command(*words):
        return lambda: timed(lambda: machine.moorage("sessions", *words, "--profile", "said"))

    cold = command("search", "walrus")()
    rare, common, listed = medians(
        command("search", "walrus"), command("search", "tell", "fails"), command("--all")
    )
    size = f"10,000 sessions, {len(content) / 100:.0f} MB"
    yield row(f"a search of {size} / a listing", rare, listed, "1000 ms")
    yield row("  for two words that all of them have", common, listed, "1000 ms")
    yield row("  the first search, which reads every file", cold, listed, "")


def saving(machine):
    def saver(session):
        def save_a_turn():
            session.add_to_turn(r.Turn("1.0"), r.Message("user", [r.Text("More.")]))
            session.add_to_turn(
                r.Message("assistant", [r.Text("word " * 400)]), r.Usage(1, 1, 1, 1)
            )
            session.add_to_turn(r.End("done"))
            session.commit_turn()

        return lambda: timed(save_a_turn)

    both = [Session.open(session_of(machine, size), "a", save=True) for size in (50, 0)]
    os.sync()
    yield row("saving a round, in 50 MB / in none", *medians(*map(saver, both), runs=200), "1x")
    for session in both:
        session.close()


def resuming(machine):
    memory = {}

    def resumer(size):
        profile = session_of(machine, size)

        def until_prompt():
            os.utime(profile.session_file("a"))  # As after a turn, the index does not know it.
            start = time.perf_counter()
            terminal = pexpect.spawn(
                machine.command("moorage"),
                ["--profile", profile.name, "-r", "last"],
                env=machine.env | {"TERM": "xterm"},
                cwd=machine.work,
            )
            terminal.delaybeforesend = None
            terminal.expect_exact("scripted")  # The status line, under the prompt.
            seconds = time.perf_counter() - start
            family = [top := psutil.Process(terminal.pid), *top.children()]
            memory[size] = sum(process.memory_info().rss for process in family) / 1e6
            terminal.send("\x04")
            terminal.expect(pexpect.EOF)
            terminal.close()
            return seconds

        return until_prompt

    sizes = 0, 25, 50
    empty, _, whole = medians(*map(resumer, sizes), runs=7)
    yield row("resuming 50 MB, to the prompt / an empty session", whole, empty, "1000 ms")
    loaders = [
        lambda profile=profile: timed(lambda: Session.open(profile, "a", save=False))
        for profile in (session_of(machine, 50), session_of(machine, 25))
    ]
    yield row("  loading 50 MB / 25 MB", *medians(*loaders, runs=7), "2x")
    added = [memory[size] - memory[0] for size in sizes]
    yield (
        "  memory that 50 MB adds / that 25 MB adds",
        f"{added[2]:.0f} MB, {added[2] / added[1]:.2f}x",
        f"{added[1]:.0f} MB",
        "2x",
    )
