"""The user's words as a message, with the files that they mention and what the model has missed."""

import contextlib
import re

from moorage_runtime import records as r
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.sessions import asides
from moorage_runtime.sessions.history import History
from moorage_runtime.tools.action import ToolError, Workspace
from moorage_runtime.tools.files import Read

MAX_MENTIONS = 10
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]{1,1000})"|(\S{1,1000}))')


def compose(text: str, history: History, workspace: Workspace | None) -> r.Message:
    """With a workspace, each `@FILE` inside its directory is read."""
    message = r.Message("user", [r.Text(text), *asides.notes(history, new_prompt=True)])
    names = dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text))
    for name in list(names)[: 10 * MAX_MENTIONS] if workspace else []:
        for form in dict.fromkeys([name, name.rstrip(".,;:!?)'\"")]):
            if workspace and len(message.seen) < MAX_MENTIONS and _attach(message, form, workspace):
                break
    return message


def _attach(message: r.Message, name: str, workspace: Workspace) -> bool:
    with contextlib.suppress(ToolError, OSError, ValueError):  # Then it is only a word with an @.
        if (action := Read(name).plan(workspace)).harmless:
            content = r.storable(action.run(Interrupts()))
            message.blocks.append(asides.as_note(f"the user mentions {action.subject}:\n{content}"))
            message.seen = message.seen | action.seen
            return True
    return False
