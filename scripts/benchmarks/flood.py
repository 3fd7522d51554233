"""How the terminal and the page answer a key while a command prints, beside a quiet command."""

import statistics

import psutil

from benchmarks.timing import row, timed
from support.conversations import AUTO, sessions, shell, until
from support.model_server import ModelServer
from support.serving import Serving, chromium, open_session
from support.terminal import CTRL_C, Terminal

# 100 MB at a time, for as long as the keys are timed.
FLOOD = "until [ -e loud ]; do seq 10000000 21111111; echo >>floods; done"
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def measure(machine):
    """Rows of (what, measured, baseline, target)."""
    with ModelServer() as model, chromium(machine.root) as browser:
        machine.env |= model.env
        model.script(shell(until("quiet")), shell(FLOOD))
        terminal = Terminal(machine, *AUTO, rows=40).ready().enter("print").sees("running for")
        terminal.process.delaybeforesend = None
        serving, page = Serving(machine), browser.new_page()
        page.goto(serving.link)
        open_session(page, "print")
        pids = sessions(machine)[0]["pid"], terminal.process.pid, serving.process.pid

        def in_terminal(typed):
            return timed(lambda: terminal.press("x").sees("> " + "x" * typed))

        def on_page():
            return timed(lambda: (page.keyboard.press("x"), page.evaluate(_PAINTED)))

        def sample(first):
            times = [(in_terminal(typed), on_page()) for typed in range(first, first + 50)]
            memory = sum(psutil.Process(pid).memory_info().rss for pid in pids) / 1e6
            return [*map(statistics.median, zip(*times, strict=True)), memory]

        quiet = sample(1)
        (machine.work / "quiet").touch()
        page.wait_for_selector(".live")
        loud = sample(51)
        (machine.work / "loud").touch()
        terminal.sees("You said").press(CTRL_C).quit()
    printed = 100 * len((machine.work / "floods").read_text())
    yield row(f"a key in the terminal, during {printed} MB / none", loud[0], quiet[0], "100 ms")
    yield row("a key on the page", loud[1], quiet[1], "100 ms")
    memory = f"{loud[2]:.0f} MB, {loud[2] / quiet[2]:.2f}x", f"{quiet[2]:.0f} MB"
    yield "the memory of conversation, terminal and server", *memory, "1.1x"
