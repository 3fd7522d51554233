"""What an update does to running processes and to launches, and what a killed one leaves."""

import itertools
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL

from benchmarks.tools import Moorage, Pipx, UvTool, Uvx
from support import places, strace, toy
from support.servers import Files
from support.snapshots import copy_into

PROCESSES, UPDATES, KILLS = 13, 20, 30
MODULES = 40


class Index:
    """All the tools follow one package on one index, and take turns at each of its versions."""

    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count(1)

    def publish(self):
        version = f"{next(self.numbers)}.0"
        files = {f"toy/part{n}.py": f"VERSION = {version!r}" for n in range(MODULES)}
        parts = "; ".join(f"import toy.part{n}" for n in range(MODULES))
        toy.wheel(self.folder, version, files=files, at_start=parts)
        return version


def measure(machine):
    index = Index(machine.root / "index")
    version = index.publish()
    with Files(index.folder) as server:
        kinds = (Moorage, UvTool) if places.IS_WINDOWS else (Moorage, UvTool, Uvx, Pipx)
        tools = [kind(machine.root / kind.__name__, machine.stub("moorage")) for kind in kinds]
        for tool in tools:
            tool.machine.env |= {"UV_DEFAULT_INDEX": f"{server.url}/simple"}
            tool.machine.env |= {"PIP_INDEX_URL": f"{server.url}/simple", "PIP_NO_CACHE_DIR": "1"}
            tool.install("toy")
        try:
            yield _row("Running processes with mixed versions", _mixed(tools, index, version))
            yield _row("Updates during which a launch failed or was mixed", _failed(tools, index))
            yield _row("Updates of those two rows that failed", _refused(tools))
            yield _row("Commands broken by a killed update", _killed(tools, index))
        finally:
            for tool in tools:
                tool.machine.close()


def _row(what, counts):
    ours, *theirs = (f"{bad} of {total}" for bad, total in counts.values())
    beside = (f"{tool.name} {text}" for tool, text in zip(list(counts)[1:], theirs, strict=True))
    return what, ours, "; ".join(beside), "0"


def _launch(tool):
    """The version that started, or None if none did or its parts differ."""
    try:
        process = tool.machine.start(*tool.starting("toy", "toy"), "all")
    except OSError:  # The command, or its interpreter, is not there.
        return None
    printed = process.communicate()[0]  # A traceback is a result here, so not `Machine.run`.
    tool.machine.started.remove(process)
    version = printed.partition(" ")[0]
    return version if not process.returncode and printed == toy.whole(version) else None


def _upgrade(tool):
    tool.statuses.append(tool.machine.run(*tool.upgrading("toy"), status=None).returncode)


def _catch_up(tool, version):
    """Now that nothing runs. So each update begins from a sound installation."""
    if tool.statuses[-1]:
        tool.machine.run(*tool.installing("toy"), "--force", "--reinstall")
    assert _launch(tool) == version, f"{tool.name} did not reach {version}"


def _refused(tools):
    return {tool: (sum(map(bool, tool.statuses)), len(tool.statuses)) for tool in tools}


def _mixed(tools, index, old):
    running = {
        tool: [tool.machine.start(*tool.starting("toy", "toy"), "wait") for _ in range(PROCESSES)]
        for tool in tools
    }
    for process in itertools.chain(*running.values()):
        assert process.stdout.readline() == "ready\n"
    version = index.publish()
    for tool in tools:
        _upgrade(tool)
    counts = {
        tool: (sum(one.communicate("\n")[0] != toy.whole(old) for one in processes), PROCESSES)
        for tool, processes in running.items()
    }
    for tool in tools:
        _catch_up(tool, version)
    return counts


def _failed(tools, index):
    """Updates are counted, not launches: one that fails is over sooner, and would weigh more."""
    spoilt = dict.fromkeys(tools, 0)

    def failures(tool, done):
        count = 0
        while not done.is_set():
            count += _launch(tool) is None
        return count

    for _ in range(UPDATES):
        version = index.publish()
        for tool in tools:
            with ThreadPoolExecutor() as pool:
                done = threading.Event()
                loops = [pool.submit(failures, tool, done) for _ in range(2)]
                try:
                    _upgrade(tool)
                finally:
                    done.set()
            spoilt[tool] += sum(loop.result() for loop in loops) > 0
            _catch_up(tool, version)
    return {tool: (count, UPDATES) for tool, count in spoilt.items()}


def _killed(tools, index):
    index.publish()
    counts = {}
    for tool in tools:
        root = tool.machine.root
        (saved := root.with_name("saved")).mkdir()
        copy_into([root], saved)

        def restore(root=root, saved=saved):
            shutil.rmtree(root)
            copy_into([saved / root.name], root.parent)

        restore()
        kill, broken, struck = (_by_the_clock if places.IS_WINDOWS else _at_a_call)(tool), 0, 0
        for number in range(KILLS):
            restore()
            if kill(number / KILLS):
                struck, broken = struck + 1, broken + (_launch(tool) is None)
        shutil.rmtree(saved)
        counts[tool] = broken, struck
    return counts


def _at_a_call(tool):
    """Gives what kills an update after a share of its file-changing calls, and says if it did."""
    command = tool.upgrading("toy")
    points = list(strace.points(tool.machine, *command))
    return lambda share: strace.inject(
        tool.machine, points[int(share * len(points))], "kill", *command
    )[2]


def _by_the_clock(tool):
    """The same, after a share of its time."""
    start = time.monotonic()
    tool.machine.run(*tool.upgrading("toy"))
    seconds = time.monotonic() - start

    def kill(share):
        # No pipes: a child that the update was just starting stays suspended, and holds them.
        update = tool.machine.start(*tool.upgrading("toy"), stdout=DEVNULL, stderr=DEVNULL)
        time.sleep(share * seconds)
        update.kill()  # Each launcher on the way takes its child along.
        update.communicate()
        tool.machine.close()
        return update.returncode != 0

    return kill
