"""A conversation's permissions: looking them up, asking for one, and keeping what the user decides.

A choice is saved at once, and never as a part of a turn. So whatever becomes of a turn, no choice
is lost with it or made a second time.
"""

import json
import os
import threading
from collections.abc import Callable

from msgspec.structs import replace

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.agent.setup import Setup
from moorage_runtime.sessions import modes
from moorage_runtime.sessions.questions import ALWAYS, NO, REFUSED, SAVE, YES, permission_verdict
from moorage_runtime.settings import Settings
from moorage_runtime.tools import permissions
from moorage_runtime.tools.action import Action, ToolError
from moorage_versions.base import config
from moorage_versions.base.files import make_folder
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure


class Approvals:
    """`require` and `current` take the conversation's lock. For the others, the caller holds it."""

    def __init__(self, recorder: Recorder, setup: Setup, changed: threading.Condition) -> None:
        self._recorder, self._setup, self._changed = recorder, setup, changed
        options = setup.options
        self.own_mode: str | None = options.permissions  # From a flag, or chosen since.
        self.from_flags = [permissions.check(rule) for rule in options.allow]
        self.granted: permissions.Granted = options.granted
        if options.between_requests:
            self.granted = options.granted or self._kept.granted
        self.current()  # A wrong rule in the config is named before any turn.
        if options.permissions:
            self._keep(replace(self._kept, limit=_as_limit(options.permissions)))

    @property
    def mode(self) -> str:
        configured = self._setup.settings.permissions.mode
        if self.own_mode:
            return self.own_mode
        if self._setup.options.between_requests:
            return modes.without_a_command_line(self._kept, configured)
        return modes.narrowest(configured, self._kept.mode)

    @property
    def saved(self) -> list[str]:
        """For this project, in the user's config."""
        return [rule for rules in self._saved(self._setup.settings).values() for rule in rules]

    def current(self) -> permissions.Permissions:
        with self._changed:
            self._setup.reload_settings()
            configured = self._setup.settings.permissions
            # An "always" yields to a strict mode, unless that was chosen with it in view.
            is_overruled = self.mode == "strict" and self._kept.mode != "strict"
            return permissions.Permissions(
                self.mode,
                [*map(permissions.check, [*configured.allow, *self.saved]), *self.from_flags],
                {} if is_overruled else self.granted,
                [*map(permissions.check, configured.deny)],
                self._setup.real_directory(),
            )

    def background_record(self) -> r.Background:
        """The limits that a background agent keeps when another process continues it."""
        rounds = self._setup.options.max_rounds
        return r.Background(self.mode, self.from_flags, rounds, by_default=not self.own_mode)

    def require(self, call: r.ToolUse, action: Action, ask: Callable[[r.Question], str]) -> None:
        """On the turn's thread. Raises ToolError unless the call may run."""
        tool, now = action.counts_as or call.name, self.current()
        if (decision := now.decide(call.name, action)) == "run":
            return
        _refuse_if_denied(now, call, action)
        why = r.storable(now.why_not(tool, action))
        if decision == "refuse":
            why = why or f"no rule allows {tool} here"
            raise ToolError(f"Refused: the permissions are strict, and {why}.")
        text, diff = r.storable(f"{tool}({action.subject})"), r.storable(action.diff)
        always = permissions.always_covers(tool, action)
        rule = r.storable(permissions.rule_to_save(tool, action))
        rule *= rule == self._recorder.text_without_keys(rule)
        choices = [YES, NO, ALWAYS, *[SAVE] * bool(rule)]
        said = ask(r.Question("permission", text, call.id, diff, choices, always, rule, why))
        answer = permission_verdict(said)
        if answer in (NO, None):
            raise ToolError(REFUSED + ("." if answer else f": {said}"))
        _refuse_if_denied(self.current(), call, action)  # The question may have been open for long.
        with self._changed:
            if answer == SAVE and rule:
                try:
                    self.save(rule)
                except (Failure, OSError) as error:
                    self._recorder.notify(f"warning: the rule is not saved: {error}")
            elif answer != YES and always:
                self._grant({**self.granted, tool: [*self.granted.get(tool, ()), action.subject]})

    def set_mode(self, mode: str) -> None:
        self.own_mode = mode
        self._keep(replace(self._kept, mode=mode, limit=None), even_if_the_same=True)

    def narrow(self, mode: str, allow: list[str]) -> None:
        """To what another client's command line permits."""
        self._drop_flags([rule for rule in self.from_flags if rule not in allow])
        self._grant({})
        self.own_mode = mode
        self._keep(replace(self._kept, limit=_as_limit(mode)), even_if_the_same=True)

    def save(self, rule: str) -> None:
        rule, here = permissions.check(rule), str(self._setup.real_directory())
        self._change_saved(lambda saved: {here: [*dict.fromkeys([*saved.get(here, []), rule])]})

    def remove(self, rule: str) -> None:
        configured = self._setup.settings.permissions
        own = [*self.saved, *self.from_flags, *permissions.rules_of(self.granted)]
        if rule in configured.allow or (rule in configured.deny and rule not in own):
            setting = "permissions.allow" if rule in configured.allow else "permissions.deny"
            edit = self._recorder.session.profile.command("config edit")
            raise Failure(f"{rule} holds for every project", f"take it out of {setting}:  {edit}")
        if rule not in own:
            raise Failure(f"there is no rule {rule}", "see them:  /permissions")
        self._grant(permissions.without_rule(self.granted, rule))
        self._keep(replace(self._kept, granted=permissions.without_rule(self._kept.granted, rule)))
        self._drop_flags([rule] if rule in self.from_flags else [])
        if rule in self.saved:
            self._change_saved(
                lambda saved: {key: [x for x in saved[key] if x != rule] for key in saved}
            )

    @property
    def _kept(self) -> r.Permitted:
        return self._recorder.history.permitted

    def _keep(self, record: r.Permitted, *, even_if_the_same: bool = False) -> None:
        """The event is what tells the other clients."""
        if even_if_the_same or record != self._kept:
            self._recorder.save_once_begun(record)

    def _grant(self, granted: permissions.Granted) -> None:
        """A terminal's or an editor's "always" ends with its process."""
        self.granted = granted
        if self._setup.options.between_requests:
            self._keep(replace(self._kept, granted={k: list(v) for k, v in granted.items()}))

    def _drop_flags(self, rules: list[str]) -> None:
        self.from_flags = [rule for rule in self.from_flags if rule not in rules]
        if rules:
            removed = sorted({*self._kept.removed, *rules})
            self._keep(replace(self._kept, removed=removed), even_if_the_same=True)

    def _change_saved(self, change: Callable[[dict[str, list[str]]], dict[str, list[str]]]) -> None:
        profile = self._recorder.session.profile
        make_folder(profile.live, 0o700)
        with locked(profile.live / ".config"):  # Another conversation may be saving one too.
            for directory, rules in change(self._saved(profile.settings())).items():
                key = f"permissions.projects.{json.dumps(directory, ensure_ascii=False)}"
                config.set_value(profile.settings_file, key, json.dumps(rules, ensure_ascii=False))
        self._setup.reload_settings()

    def _saved(self, settings: Settings) -> dict[str, list[str]]:
        here = str(self._setup.real_directory())
        return {
            directory: rules
            for directory, rules in settings.permissions.projects.items()
            if os.path.isabs(os.path.expanduser(directory))
            and "\0" not in directory
            and os.path.realpath(os.path.expanduser(directory)) == here
        }


def _refuse_if_denied(now: permissions.Permissions, call: r.ToolUse, action: Action) -> None:
    if rule := now.denying_rule(call.name, action):
        raise ToolError(f"Refused: the user's settings deny {rule}. Do not work around that.")


def _as_limit(mode: str) -> str | None:
    return None if mode == "auto" else mode
