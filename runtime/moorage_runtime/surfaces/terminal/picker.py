"""Choose a session with the arrow keys, or by typing a part of its line."""

from collections.abc import Sequence

from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window

from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.surfaces.terminal import tables
from moorage_runtime.surfaces.terminal.screen import terminal_output
from moorage_versions.base.messages import Failure

_HELP = "↑↓ choose · Enter opens · Esc goes back"


def pick_other(profile: Profile, *, tidy: bool) -> Row | None:
    """Among this directory's sessions, and all background agents."""
    here = catalog.rows(profile, directory=catalog.real_directory(), tidy=tidy)
    rows = {row.id: row for row in [*here, *catalog.rows(profile, background=True, tidy=tidy)]}
    if not rows:
        raise Failure("there are no conversations here, and no background agents")
    return pick(sorted(rows.values(), key=lambda row: row.updated, reverse=True))


def pick(rows: Sequence[Row]) -> Row | None:
    output = terminal_output()
    narrow = output.get_size().columns < 70
    cells = [
        [tables.age(row), row.state, tables.title(row)]
        if narrow
        else [row.id, tables.age(row), row.state, tables.version(row), tables.title(row)]
        for row in rows
    ]
    entries = list(zip(tables.aligned(cells), rows, strict=True))
    position = 0

    def move(to: int) -> None:
        nonlocal position
        position = max(min(to, len(matching()) - 1), 0)

    typed = Buffer(multiline=False, on_text_changed=lambda _: move(0))

    def matching() -> list[tuple[str, Row]]:
        return [entry for entry in entries if typed.text.lower() in entry[0].lower()]

    def lines() -> StyleAndTextTuples:
        room = max(min(output.get_size().rows - 3, 15), 1)
        first = max(position - room + 1, 0)
        shown = enumerate(matching()[first : first + room], first)
        return [
            *(("reverse" * (n == position), f"{text}\n") for n, (text, _) in shown),
            ("fg:ansibrightblack", _HELP),
        ]

    bindings = KeyBindings()
    bindings.add("up")(lambda _: move(position - 1))
    bindings.add("down")(lambda _: move(position + 1))
    for key in "escape", "c-c", "c-d":
        bindings.add(key, eager=True)(lambda event: event.app.exit())

    @bindings.add("enter")
    def _(event: KeyPressEvent) -> None:
        if found := matching():
            event.app.exit(result=found[position][1])

    entry = Window(BufferControl(typed), height=1, get_line_prefix=lambda *_: "Find: ")
    layout = Layout(HSplit([entry, Window(FormattedTextControl(lines), dont_extend_height=True)]))
    app: Application[Row | None] = Application(
        layout, key_bindings=bindings, output=output, erase_when_done=True
    )
    app.ttimeoutlen = 0.05
    return app.run()
