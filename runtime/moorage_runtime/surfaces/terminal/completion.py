"""Complete a command at the start of the input, and a file after an @."""

import re
from collections.abc import Callable, Iterator, Sequence

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from moorage_runtime.surfaces import mentions


class InputCompleter(Completer):
    def __init__(self, commands: Sequence[str], directory: Callable[[], str]) -> None:
        self._commands, self._directory = commands, directory

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if mention := re.search(r"(?<!\S)@(\S*)\Z", typed[-300:]):
            for name in mentions.complete(self._directory(), mention[1]):
                yield Completion(mentions.as_typed(name), -len(mention[0]), display=name)
        elif typed.startswith("/"):
            yield from (Completion(x, -len(typed)) for x in self._commands if x.startswith(typed))
