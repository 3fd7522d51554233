"""Launches and background agents, while Moorage updates, rolls back and prunes itself."""

import collections
import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import psutil

from support import editions, system, wheels
from support.conversations import AUTO, agents, records
from support.model_server import ModelServer, Reply

ROUNDS = 12  # of an ordinary agent
SHORT_AGENTS = 3
KINDS = ["plain", "binary", "pinned", "plain", "binary", "pinned binary", "plain", "+VERSION"]

# `moorage --whole` prints its version from a module, from a lazy import and from a child.
WHOLE = """    if arguments == ["--whole"]:
        import subprocess

        from moorage_versions import VERSION

        child = [sys.executable, "-Ic", "import moorage_runtime as m; print(m.__version__)"]
        print(__version__, VERSION, subprocess.check_output(child, text=True).strip())
        return 0
    has_begun = False
"""


class Sample(NamedTuple):
    operations: int
    launches: int
    megabytes: float  # of versions and cache
    versions: int
    open_files: int  # of all the agents
    long_agent_files: int
    long_agent_megabytes: float


class Soak:
    """The operations keep pace with the launches, so that each meets the other throughout."""

    def __init__(self, machine, launches, operations):
        self.machine, self.launches, self.operations = machine, launches, operations
        self.counts, self.kinds = collections.Counter(), collections.Counter()
        self.samples, self.problems = [], []
        self.launched = 0
        self.over = threading.Event()
        self.asked = collections.Counter()  # rounds, by the agent's prompt

    def run(self):
        with ModelServer(self.respond) as model, ThreadPoolExecutor(9) as pool:
            self.machine.env |= model.env
            model.requests = collections.deque(maxlen=1)
            self.machine.warm_cache()
            self.machine.moorage("setup", "--no-start", "--from", self.wheel("1.0"))
            self.pin_a_folder()
            self.long_agent = self.start_agent("long")
            names = (itertools.count(n, SHORT_AGENTS) for n in range(SHORT_AGENTS))
            workers = [pool.submit(self.keep_an_agent_at_work, numbers) for numbers in names]
            try:
                launching = pool.submit(self.launch_all)
                self.operate(launching)
                launching.result()
            finally:
                self.over.set()
            self.check_agent(self.long_agent, "long")
            for worker in workers:
                worker.result()
            self.problems += model.problems
        return self

    def wheel(self, version):
        edits = editions.edits(version) | {
            "moorage_versions/cli/entry.py": ("    has_begun = False\n", WHOLE),
            "moorage_versions/__init__.py": ('"""\n', f'"""\nVERSION = "{version}"\n'),
        }
        return wheels.moorage(self.machine.root / "wheels", version, edits)

    def binary(self, version):
        """It reads a file of its build after it has started, which a prune would take away."""
        script = f'#!/bin/sh\necho {version} "$(cat "${{0%/*}}/../version")" {version}\n'
        files = {"scripts/binary": script, "data/version": version}
        files = {f"binary-{version}.data/{name}": text for name, text in files.items()}
        return wheels.write(self.machine.root / "wheels", "binary", version, files)

    def pin_a_folder(self):
        self.machine.moorage("install", self.binary("1.0"))
        for app in "moorage", "binary":
            self.machine.moorage("pin", "1.0", "--app", app, cwd=self.machine.user)

    def launch(self, kind):
        program, is_pinned = "binary" if "binary" in kind else "moorage", "pinned" in kind
        folder = self.machine.user if is_pinned else self.machine.work
        arguments = [*["+1.0"] * ("+" in kind), "--whole"]
        done = self.machine.run(program, *arguments, cwd=folder, status=None)
        words = done.stdout.split()
        expected = "1.0" if is_pinned or "+" in kind else "".join(words[:1])
        if done.returncode or done.stderr or words != [expected] * 3:
            self.problems.append(f"a {kind} launch gave {done.stdout!r} {done.stderr!r}")
        self.kinds[kind] += 1

    def respond(self, request):
        is_long = request.prompt == "long"
        if self.over.is_set() if is_long else len(request.results) == ROUNDS:
            return Reply("Done.")
        self.asked[request.prompt] += 1
        self.over.wait(3 if is_long else 1.5)
        return Reply(calls=[editions.WHICH])

    def launch_all(self):
        while self.launched < self.launches and not self.over.is_set():
            self.launch(KINDS[self.launched % len(KINDS)])
            self.launched += 1
            share = (self.counts["operations"] + 1) / self.operations
            while self.launched > share * self.launches and not self.over.is_set():
                time.sleep(0.01)
                share = (self.counts["operations"] + 1) / self.operations

    def operate(self, launching):
        chance, kind = random.Random(0), None
        for number in range(1, self.operations + 1):
            due = (number - 1) / self.operations * self.launches
            while self.launched < due and not launching.done():
                time.sleep(0.01)
            # Only after an update is there sure to be a version to go back to.
            kind = chance.choice(["update", "update", "prune", *["rollback"] * (kind == "update")])
            options = {"prune": ["--keep", 0], "rollback": []}.get(kind)
            if options is None:
                options = ["--from", self.wheel(f"1.{number}")]
            self.machine.moorage(kind, *options)
            options = ["--from", self.binary(f"1.{number}")] if kind == "update" else options
            self.machine.moorage(kind, "--app", "binary", *options)
            self.counts.update([kind, "operations"])
            if number % max(1, self.operations // 40) == 0:
                self.samples.append(self.sample(number))

    def start_agent(self, name):
        return self.machine.moorage("--bg", *AUTO, "-p", name).stdout.strip()

    def keep_an_agent_at_work(self, numbers):
        while not self.over.is_set():
            name = f"job {next(numbers)}"
            self.check_agent(self.start_agent(name), name)

    def check_agent(self, agent, name):
        status = self.machine.moorage("agents", "wait", agent, status=None).returncode
        saved = records(self.machine.home / "sessions" / f"{agent}.jsonl")
        (version,) = (record["version"] for record in saved if record["type"] == "turn")
        blocks = (block for record in saved for block in record.get("blocks", []))
        results = [block["text"].strip() for block in blocks if block["type"] == "tool_result"]
        if status or results != [f"code {version}"] * self.asked[name]:
            self.problems.append(f"{agent} on {version} ended with {status}: {results}")
        self.counts.update(agents=1, rounds=len(results))

    def sample(self, number):
        home, rows, files = self.machine.home, agents(self.machine), 0
        for pid in filter(None, (row["pid"] for row in rows.values())):
            with contextlib.suppress(psutil.NoSuchProcess):
                files += psutil.Process(pid).num_fds()
        long = psutil.Process(rows[self.long_agent]["pid"])
        return Sample(
            number,
            self.launched,
            round(system.disk_use(home / "apps", home / "cache") / 1e6, 1),
            len(self.machine.versions()),
            files,
            long.num_fds(),
            round(long.memory_info().rss / 1e6, 1),
        )
