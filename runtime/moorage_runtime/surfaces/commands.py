"""The commands that start with a slash, and mean the same on every surface.

Each is a request or two of the control protocol, and the words for the result.
"""

import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar, get_args

import msgspec

from moorage_runtime.control import protocol as p
from moorage_runtime.control.rpc import NoSuchMethod
from moorage_runtime.profile import Profile
from moorage_runtime.sessions.changes import ChangedFile, Changes
from moorage_runtime.sessions.session import Session
from moorage_runtime.settings import Api, Mode
from moorage_runtime.surfaces import export, labels
from moorage_versions.base.messages import Failure, WrongCall, counted

T = TypeVar("T")

TYPED = re.compile(r"(/[a-zA-Z]+)(?:\s+(.*))?", re.DOTALL)
_NO_SHELL = "What shell commands changed is not covered."


class Link(NamedTuple):
    """To a conversation."""

    profile: Profile
    status: p.Status
    call: Callable[[p.Request], msgspec.Raw]
    key: str | None = None  # Makes the command safe to send again.

    def get(self, result: type[T], request: p.Request) -> T:
        return msgspec.json.decode(self.call(request), type=result)


class Outcome(NamedTuple):
    text: str = ""
    files: Sequence[ChangedFile] = ()
    noted: str = ""  # A `note` event says the same, so a surface that shows those leaves it out.
    draft: str = ""  # For the user to go on writing.
    begun: p.Begun | None = None
    turn: int = 0  # Whose changes `files` are.

    @property
    def whole_text(self) -> str:
        return "\n".join(filter(None, [self.noted, self.text]))


class Command(NamedTuple):
    run: Callable[[Link, str], Outcome]
    takes: str
    help: str
    in_a_turn: bool = False  # It need not wait for the turn's end.

    def can_take(self, rest: str) -> bool:
        """If not, the text is a sentence that happens to start like the command."""
        return not rest or (rest.isdecimal() if self.takes == "[TURN]" else bool(self.takes))


def parse(text: str, own: Collection[str] = ()) -> tuple[str, str] | None:
    """The command's name and the rest; None for a prompt. `own` are a surface's further ones."""
    if not (match := TYPED.fullmatch(text.rstrip())):
        return None
    name, rest, known = match[1], match[2] or "", [*COMMANDS, *own]
    if name.lower() in known:
        return name.lower(), rest
    if os.path.lexists(name):
        return None
    import difflib

    similar = difflib.get_close_matches(name.lower(), known, 1, 0.8)
    if rest and not similar:  # A path on another machine, or a route.
        return None
    advice = f"did you mean {similar[0]}?" if similar else "see them:  /help"
    raise WrongCall(f"there is no command {name}", advice, "to send it, put a space before it")


def in_script(text: str, *, is_typed: bool) -> tuple[str, str] | None:
    """As `parse`, where a program may have made the text. Whatever is no command is a prompt."""
    name, _, rest = text.strip().partition(" ")
    if not rest and name in ("/retry", "/compact", "/refresh"):
        return name, ""
    is_command = is_typed and name in COMMANDS and text.startswith(name) and "\n" not in text
    return (name, rest) if is_command and COMMANDS[name].can_take(rest) else None


def shell_command(text: str) -> str | None:
    """What follows a `!`, unless that begins an image in Markdown or an exclamation."""
    return text[1:].strip() if re.match(r"! ?[^\s!\[]", text) else None


def run(link: Link, name: str, rest: str) -> Outcome:
    if rest and not COMMANDS[name].takes:
        raise WrongCall(f"nothing goes after {name}", "to send it, put a space before it")
    try:
        return COMMANDS[name].run(link, rest.strip())
    except NoSuchMethod:
        raise Failure(
            f"this conversation runs on {link.status.version}, which has no {name}"
        ) from None


def help_text(own: dict[str, str]) -> str:
    lines = {f"{name} {x.takes}".strip(): x.help for name, x in COMMANDS.items()} | own
    return "\n".join(f"{usage:<21} {meaning}" for usage, meaning in lines.items())


def _begin(link: Link, request: p.Request) -> Outcome:
    return Outcome(begun=link.get(p.Begun, request))


def _changing(link: Link, kind: type[p.Changing], fields: dict[str, str]) -> p.Changing:
    return msgspec.convert({**fields, "key": link.key}, kind)


def _refresh(link: Link, _: str) -> Outcome:
    link.call(p.Refresh(key=link.key))
    return Outcome()


def _model(link: Link, rest: str) -> Outcome:
    words = [] if rest == "default" else rest.split()
    given = {
        "base_url" if "://" in word else "api" if at and word in get_args(Api) else "name": word
        for at, word in enumerate(words)
    }
    if len(given) < len(words):
        raise WrongCall(f"/model takes a name, a URL and one of {', '.join(get_args(Api))}")
    status = link.get(p.Status, _changing(link, p.Model, given) if rest else p.GetStatus())
    how = "\nto change it:  /model NAME [URL] [API], or /model default" * (not rest)
    return Outcome(_model_line(status) + how)


def _model_line(status: p.Status) -> str:
    return f"{status.model} at {status.base_url} ({status.api})" if status.model else "none is set"


def _status(link: Link, _: str) -> Outcome:
    status = link.get(p.Status, p.GetStatus())
    window = f" of {status.context_window}" if status.context_window else ""
    facts = {
        "session": f"{status.session}  {status.title}",
        "directory": status.directory,
        "version": status.version + (f", pinned to {status.pin}" if status.pin else ""),
        "model": _model_line(status),
        "context": f"{status.context_tokens}{window} tokens",
        "used": labels.usage_line(status.totals),
        "permissions": status.permissions,
        "jobs": f"{status.jobs} running",
        **{f"mcp {name}": state for name, state in status.mcp.items()},
    }
    return Outcome("\n".join(f"{name:<12} {fact}".rstrip() for name, fact in facts.items()))


def _rename(link: Link, title: str) -> Outcome:
    link.call(p.Rename(title=title, key=link.key))
    return Outcome(f"renamed to: {link.get(p.Status, p.GetStatus()).title}")


def _export(link: Link, name: str) -> Outcome:
    session = link.status.session
    if not link.profile.session_file(session).exists():
        raise Failure("nothing of this conversation is saved, so there is nothing to export")
    if "\0" in name:
        raise WrongCall("a file's name cannot hold NUL")
    path = Path(link.status.directory, os.path.expanduser(name or f"moorage-{session}.md"))
    text = export.as_markdown(Session.open(link.profile, session, save=False))
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise Failure(
            f"cannot write {path}: {error.strerror}", "name another:  /export FILE"
        ) from None
    return Outcome(f"wrote {path}")


def _permissions(link: Link, rest: str) -> Outcome:
    verb, _, rule = rest.partition(" ")
    if rest in get_args(Mode):
        given = {"mode": rest}
    elif verb in ("allow", "remove") and rule:
        given = {"save" if verb == "allow" else verb: rule}
    elif rest:
        raise WrongCall("/permissions takes ask, auto, strict, allow RULE or remove RULE")
    else:
        given = {}
    rules = link.get(p.Rules, _changing(link, p.Permissions, given) if given else p.Permissions())
    groups = {
        "everywhere": rules.everywhere,
        "in this project": rules.project,
        "in this conversation": rules.conversation,
    }
    lines = [f"mode: {rules.mode}"]
    lines += (f"allowed {where}: {rule}" for where, found in groups.items() for rule in found)
    lines += (f"denied everywhere: {rule}" for rule in rules.denied)
    how = ["to change that:  /permissions ask|auto|strict, allow RULE, or remove RULE"]
    return Outcome("\n".join(lines + how * (not rest)))


def _jobs(link: Link, rest: str) -> Outcome:
    if not (match := re.fullmatch(r"(?:stop\s+(?:(\d{1,9})|(all))|(\d{1,9}))?", rest, re.ASCII)):
        raise WrongCall("/jobs takes a job's number, stop NUMBER, or stop all")
    stop, log = (int(number) if number else None for number in (match[1], match[3]))
    key = link.key if rest.startswith("stop") else None
    jobs = link.get(p.JobList, p.Jobs(stop=stop, stop_all=bool(match[2]), log=log, key=key)).jobs
    lines = []
    for job in jobs:
        command = labels.one_line(job.command, 160)
        lines.append(f"job {job.number}, {job.state}, {labels.duration(job.seconds)}: {command}")
        lines += (f"  {line}" for line in job.log.splitlines()[0 if log else -2 :])
    return Outcome("\n".join(lines) or "there are no jobs")


def _diff(link: Link, rest: str) -> Outcome:
    changes = link.get(Changes, p.Diff(turn=_turn_in(rest, "/diff")))
    lines = [f"These changes were made for: {changes.prompt}", *_which_turn(changes), _NO_SHELL]
    return Outcome("\n".join(lines), changes.files, turn=changes.turn)


def _undo(link: Link, rest: str) -> Outcome:
    changes = link.get(Changes, p.Undo(turn=_turn_in(rest, "/undo"), key=link.key))
    lines = [f"You undid the changes made for: {changes.prompt}"]
    lines += (file.outcome() for file in changes.files)
    told = [*_which_turn(changes), _NO_SHELL + " /redo takes the undo back." * bool(changes.turn)]
    return Outcome("\n".join(told), noted="\n".join(lines))


def _redo(link: Link, _: str) -> Outcome:
    changes = link.get(Changes, p.Redo(key=link.key))
    lines = [f"You brought back the changes made for: {changes.prompt}"]
    lines += (file.outcome(redone=True) for file in changes.files)
    return Outcome(noted="\n".join(lines))


def _turn_in(rest: str, name: str) -> int | None:
    if not re.fullmatch(r"[0-9]{0,18}", rest):
        raise WrongCall(f"{name} takes nothing, or a turn's number that /undo has given")
    return int(rest) if rest else None


def _which_turn(changes: Changes) -> list[str]:
    later = counted(changes.later, "turn")
    return [f"That is not the last turn: {later} followed it."] if changes.later else []


def _withdraw(link: Link, _: str) -> Outcome:
    return Outcome(draft=link.get(p.Withdrawn, p.Withdraw(key=link.key)).text)


COMMANDS = {
    "/retry": Command(
        lambda link, _: _begin(link, p.Retry(key=link.key)),
        "",
        "go on from the last finished round",
    ),
    "/resend": Command(
        lambda link, _: _begin(link, p.Resend(key=link.key)), "", "send what was set aside"
    ),
    "/withdraw": Command(_withdraw, "", "take back a message that still waits", True),
    "/diff": Command(_diff, "[TURN]", "show what write and edit changed in the last turn", True),
    "/undo": Command(_undo, "[TURN]", "put that back; again for the turn before"),
    "/redo": Command(_redo, "", "take the last undo back"),
    "/jobs": Command(_jobs, "[N|stop N]", "list the jobs, read a log, or stop one", True),
    "/permissions": Command(_permissions, "[…]", "show or change the mode and the rules", True),
    "/model": Command(_model, "[NAME] [URL]", "show or change the model and its server"),
    "/status": Command(_status, "", "show the session, version, model and context", True),
    "/rename": Command(_rename, "TITLE", "give the session a title", True),
    "/export": Command(_export, "[FILE]", "write the conversation as Markdown", True),
    "/compact": Command(
        lambda link, _: _begin(link, p.Compact(key=link.key)),
        "",
        "summarise the conversation to free context",
    ),
    "/refresh": Command(_refresh, "", "take up today's prompt, AGENTS.md and tools"),
}
