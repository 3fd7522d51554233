"""A conversation's permissions: asking for one, and keeping what the user decides."""

import copy
import json
import os
from collections.abc import Callable

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.agent.setup import Setup
from moorage_runtime.sessions.questions import ALWAYS, NO, SAVE, YES, permission_verdict
from moorage_runtime.settings import Settings
from moorage_runtime.tools import permissions
from moorage_runtime.tools.action import Action, ToolError
from moorage_versions.base import config
from moorage_versions.base.files import make_folder
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure


class Approvals:
    def __init__(self, recorder: Recorder, setup: Setup) -> None:
        self._recorder, self._setup = recorder, setup
        options, settings = setup.options, setup.settings
        kept = recorder.history.permitted if options.between_requests else r.Permitted()
        mode = options.permissions or kept.mode or settings.permissions.mode
        self._chosen_mode = kept.mode
        self.from_flags = [permissions.check(rule) for rule in options.allow]
        granted = options.granted or (kept.granted if kept.mode or mode != "strict" else {})
        self.permissions = permissions.Permissions(mode, [], granted)
        self.take_up_settings()

    @property
    def saved(self) -> list[str]:
        """For this project, in the user's config."""
        return [rule for rules in self._saved(self._setup.settings).values() for rule in rules]

    def take_up_settings(self) -> None:
        rules = [*self._setup.settings.permissions.allow, *self.saved, *self.from_flags]
        self.permissions.allow = [permissions.check(rule) for rule in rules]

    def background_record(self) -> r.Background:
        """The limits that a background agent keeps when another process continues it."""
        return r.Background(self.permissions.mode, self.from_flags, self._setup.options.max_rounds)

    def require(self, call: r.ToolUse, action: Action, ask: Callable[[r.Question], str]) -> None:
        """On the turn's thread. Raises ToolError unless the call may run."""
        tool = action.counts_as or call.name
        if (decision := self.permissions.decide(tool, action)) == "run":
            return
        why = r.storable(self.permissions.why_not(tool, action))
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
            raise ToolError("The user refused this call" + ("." if answer else f": {said}"))
        if answer == SAVE and rule:
            try:
                self.save(rule)
            except (Failure, OSError) as error:
                self._recorder.notify(f"warning: the rule is not saved: {error}")
        elif answer != YES and always:
            self.permissions.grant(tool, action)
            self._recorder.emit(self.record())

    def record(self) -> r.Permitted:
        return r.Permitted(self._chosen_mode, copy.deepcopy(self.permissions.granted))

    def set_mode(self, mode: str) -> None:
        self.permissions.mode = self._chosen_mode = mode

    def narrow(self, mode: str, allow: list[str]) -> None:
        """To what another client permits. That is no choice for the session, so it is not kept."""
        self.permissions.mode, self.permissions.granted = mode, {}
        self.from_flags = [rule for rule in self.from_flags if rule in allow]
        self.take_up_settings()

    def save(self, rule: str) -> None:
        rule, here = permissions.check(rule), str(self._setup.real_directory())
        self._change_saved(lambda saved: {here: [*dict.fromkeys([*saved.get(here, []), rule])]})

    def remove(self, rule: str) -> None:
        if rule in self._setup.settings.permissions.allow:
            edit = self._recorder.session.profile.command("config edit")
            raise Failure(
                f"{rule} holds for every project", f"take it out of permissions.allow:  {edit}"
            )
        if rule not in [*self.permissions.allow, *self.permissions.granted_rules()]:
            raise Failure(f"there is no rule {rule}", "see them:  /permissions")
        self.permissions.revoke(rule)
        self.from_flags = [other for other in self.from_flags if other != rule]
        if rule in self.saved:
            self._change_saved(
                lambda saved: {key: [x for x in saved[key] if x != rule] for key in saved}
            )

    def _change_saved(self, change: Callable[[dict[str, list[str]]], dict[str, list[str]]]) -> None:
        profile = self._recorder.session.profile
        make_folder(profile.live, 0o700)
        with locked(profile.live / ".config"):  # Another conversation may be saving one too.
            for directory, rules in change(self._saved(profile.settings())).items():
                key = f"permissions.projects.{json.dumps(directory, ensure_ascii=False)}"
                config.set_value(
                    profile.config_file, Settings, key, json.dumps(rules, ensure_ascii=False)
                )
        self._setup.reload_settings()
        self.take_up_settings()

    def _saved(self, settings: Settings) -> dict[str, list[str]]:
        here = str(self._setup.real_directory())
        return {
            directory: rules
            for directory, rules in settings.permissions.projects.items()
            if directory.startswith(("/", "~"))
            and "\0" not in directory
            and os.path.realpath(os.path.expanduser(directory)) == here
        }
