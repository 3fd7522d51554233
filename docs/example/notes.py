"""A note-taker that can be updated while it is open.

notes open NAME    add each line that you type to that notebook
notes update       also rollback, versions, use and uninstall

In a notebook, /show prints it, and /update moves it to the version that is ready.
"""

import sys
from importlib import metadata
from pathlib import Path

import platformdirs

try:
    import moorage
except ImportError:  # pip, pipx or uv installed this copy
    moorage = None  # type: ignore[assignment]


def main() -> int:
    match sys.argv[1:]:
        case ["--version"]:
            print("notes", metadata.version("notes"))
        case ["open", name] if name.isalnum():
            take_notes(platformdirs.user_data_path("notes", ensure_exists=True) / f"{name}.txt")
        case ["update" | "rollback" | "versions" | "use" | "uninstall", *_] if moorage:
            return moorage.manage(sys.argv[1:], prog="notes")
        case _:
            print(__doc__, file=sys.stderr)
            return 2
    return 0


def take_notes(notebook: Path) -> None:
    if moorage:
        try:
            moorage.resume(notebook)  # first, since it may start this command again elsewhere
        except RuntimeError as error:
            sys.exit(f"error: {error}")
    notebook.touch()
    if moorage:
        moorage.pin(notebook)
    print(f"notes {metadata.version('notes')} has opened {notebook.stem}", flush=True)
    for line in sys.stdin:
        waiting = moorage and moorage.waiting()
        if line.strip() == "/update" and waiting:
            moorage.unpin(notebook)
            moorage.restart()
        print(answer(notebook, line.strip()) + f" ({waiting} is ready: /update)" * bool(waiting))
        sys.stdout.flush()


def answer(notebook: Path, line: str) -> str:
    if line == "/show":
        return notebook.read_text("utf-8").rstrip()
    if line == "/update":
        return "No update is ready"
    with notebook.open("a", encoding="utf-8") as file:
        file.write(line + "\n")
    return f"Noted by {metadata.version('notes')}"
