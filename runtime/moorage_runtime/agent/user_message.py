"""The user's words as a message, with the files that they mention and what the model has missed."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from moorage_runtime import records as r
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.sessions import asides
from moorage_runtime.sessions.history import History
from moorage_runtime.tools.action import ToolError, Workspace
from moorage_runtime.tools.files import Read, is_binary
from moorage_runtime.tools.permissions import Permissions

MAX_MENTIONS = 10
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]{1,1000})"|(\S{1,1000}))')
_PUNCTUATION = ".,;:!?)'\""


@dataclass
class Compose:
    workspace: Workspace
    permissions: Callable[[], Permissions]

    def __call__(
        self, text: str, history: History, *, mentions: bool, resending: int | None = None
    ) -> list[r.Record]:
        """The message, and a note for each `@FILE` that is not attached.

        With no text, it is only what the model has missed, if there is anything.
        """
        missed = asides.notes(history, new_prompt=bool(text), resending=resending)
        message = r.Message("user", [r.Text(text), *missed] if text else [*missed])
        sources = [x.said for x in history.messages[-1:] if x.mentions] + [text] * mentions
        found = _MENTION.findall("\n".join(sources))
        warnings: list[r.Record] = []
        for name in [*dict.fromkeys(quoted or bare for quoted, bare in found)][: 10 * MAX_MENTIONS]:
            if not os.path.lexists(self.workspace.directory / name):
                name = name.rstrip(_PUNCTUATION) or name
            if (why := self._attach(message, name)) and len(warnings) < MAX_MENTIONS:
                warnings.append(r.Note(f"warning: @{name} is not attached: {why}", user_only=True))
        return [message, *warnings] if message.blocks else warnings

    def _attach(self, message: r.Message, name: str) -> str:
        """Why not, if it cannot."""
        try:
            action = Read(name).plan(self.workspace)
            path = self.workspace.directory / action.subject
            if not path.exists():
                return "there is no such file"
            if path.is_dir():
                return "it is a folder"
            if rule := self.permissions().denying_rule("read", action):
                return f"your settings deny {rule}"
            if not action.harmless:
                where = "may hold secrets" if action.is_secret else "is outside the directory"
                return f"it {where}, so the agent must ask to read it"
            if len(message.seen) >= MAX_MENTIONS:
                return f"a message takes {MAX_MENTIONS} files"
            content = r.storable(action.run(Interrupts()))
            why_not_shown = "it is not text" if is_binary(path) else ""
        except OSError as error:
            return error.strerror or str(error)
        except (ToolError, ValueError) as error:
            return r.storable(str(error))
        message.blocks.append(asides.as_note(f"the user mentions {action.subject}:\n{content}"))
        message.seen = message.seen | action.seen
        return why_not_shown
