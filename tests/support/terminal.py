"""Moorage on a real pseudo-terminal, read back through a terminal emulator."""

import re
import time

import pexpect
import pyte

from support import places

if places.IS_WINDOWS:
    from support.console import Console as spawn
else:
    spawn = pexpect.spawn

ENTER, CTRL_C, CTRL_D, CTRL_O, UP, DOWN, ESCAPE = (
    "\r",
    "\x03",
    "\x04",
    "\x0f",
    "\x1b[A",
    "\x1b[B",
    "\x1b",
)


class Terminal:
    def __init__(self, machine, *arguments, columns=120, rows=200, command="moorage"):
        self.screen = pyte.Screen(columns, rows)
        self.raw, self._text = b"", ""
        self._stream = pyte.ByteStream(self.screen)
        self.process = spawn(
            machine.command(command),
            list(map(str, arguments)),
            env=machine.env | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"},
            cwd=machine.work,
            dimensions=(rows, columns),
        )

    @property
    def text(self):
        if places.IS_WINDOWS:  # Wine's console garbles a layout, so this is all that was written.
            return re.sub(r"\x1b\[[\d;?]*\w", "", self.raw.decode(errors="replace"))
        if self.screen.dirty:  # Rendering the screen is slow, and this is asked for often.
            self._text = "\n".join(line.rstrip() for line in self.screen.display).rstrip()
            self.screen.dirty.clear()
        return self._text

    def sees(self, text, count=1):
        self._until(lambda: self.text.count(text) >= count, repr(text))
        return self

    def ready(self):
        """Until it waits for a prompt."""

        def is_idle():
            *_, entry, status = ["", *self.text.split("\n")]
            return entry == ">" and " out" in status and "…" not in status

        self._until(is_idle, "an empty prompt")
        return self

    def press(self, keys):
        self.process.send(keys)
        return self

    def enter(self, line):
        return self.press(line + ENTER)

    def colour_of(self, text):
        row = next(n for n, line in enumerate(self.screen.display) if text in line)
        return self.screen.buffer[row][self.screen.display[row].index(text)].fg

    def ends(self):
        """Its exit status."""
        self._until(lambda: self.process.flag_eof, "the end")
        return self.process.wait()

    def quit(self):
        assert self.ready().press(CTRL_D).ends() == 0

    def _until(self, condition, what):
        deadline = time.monotonic() + 90
        while not condition():
            waiting = time.monotonic() < deadline and not self.process.flag_eof
            assert waiting, f"never saw {what} in:\n{self.text}"
            try:
                data = self.process.read_nonblocking(1 << 16, timeout=1)
            except (pexpect.TIMEOUT, pexpect.EOF):
                continue
            self.raw += data
            self._stream.feed(data)


def answer(machine, arguments, reply):
    """Run `moorage` on a terminal and answer its question. Gives the status and all it said."""
    terminal = pexpect.spawn(
        machine.command("moorage"),
        list(map(str, arguments)),
        env=machine.env,
        cwd=machine.work,
        encoding="utf-8",
        timeout=120,
    )
    terminal.expect_exact("[y/N]")
    question = terminal.before
    terminal.sendline(reply)
    terminal.expect(pexpect.EOF)
    return terminal.wait(), question + terminal.before
