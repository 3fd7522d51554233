"""What a conversation's turns work with: the model, the prefix, the project, jobs and servers."""

import contextlib
import os
from pathlib import Path

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent import prompt
from moorage_runtime.models import credentials, selection
from moorage_runtime.sessions import projects
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.session import Session
from moorage_runtime.settings import Api, Options, Settings
from moorage_runtime.tools import mcp
from moorage_runtime.tools.jobs import Jobs
from moorage_runtime.tools.mcp_schemas import MAX_TOOLS
from moorage_versions.base.messages import Failure


class Setup:
    def __init__(
        self, session: Session, options: Options, settings: Settings, directory: str
    ) -> None:
        self._session = session
        self.options, self.settings, self.directory = options, settings, directory
        self._config_time = self._config_changed()
        self.jobs = Jobs()
        self.servers = mcp.Servers(settings.mcp | options.mcp, session.profile.home, directory)
        if prefix := session.history.prefix:
            self.servers.builds = dict(prefix.builds)

    def reload_settings(self) -> None:
        """So that a corrected key or address needs no restart."""
        if (changed := self._config_changed()) != self._config_time:
            self.settings, self._config_time = self._session.profile.settings(), changed

    def model(self, *, retrying: bool = False) -> r.Model:
        """The model of the next turn. One that has only ever failed is the last choice."""
        session, configured = self._session, self.settings.model
        failed = session.failure and not retrying
        recorded = History(session.saved).model if failed else session.history.model
        rest = configured, os.environ, session.profile.name
        try:
            return selection.choose(self.options, recorded, *rest)
        except selection.NoModel:
            return selection.choose(self.options, session.history.model, *rest)

    def default_model(self) -> r.Model:
        """What a new session would get."""
        profile = self._session.profile.name
        return selection.choose(Options(), None, self.settings.model, os.environ, profile)

    def choose_model(self, name: str | None, base_url: str | None, api: Api | None) -> r.Model:
        """With none of them, the default. The caller records it."""
        if name or base_url or api:
            model = selection.change(self.model(retrying=True), name, base_url, api, os.environ)
        else:
            model = self.default_model()
        # A URL that the user typed gets MOORAGE_API_KEY, as one in a flag does.
        typed = base_url or (self.options.base_url if name or api else None)
        self.options = msgspec.structs.replace(
            self.options, model=None, api=None, base_url=typed and model.base_url
        )
        return model

    def advice_on(self, model: r.Model) -> list[str]:
        """After a failure: a session keeps its server, whatever the settings say by now."""
        using = f"this session uses {model.name} at {model.base_url}"
        with contextlib.suppress(Failure):
            if not selection.is_same_model(model, default := self.default_model()):
                named = f"{default.name} at {default.base_url}"
                return [using, f"for {named}, which your settings name, send:  /model default"]
        return [using, "to change that, send:  /model NAME URL"]

    def credentials_for(self, model: r.Model) -> credentials.Credentials:
        profile = self._session.profile.name
        return credentials.for_model(model, self.options, self.settings.model, os.environ, profile)

    def real_directory(self) -> Path:
        return Path(os.path.realpath(self.directory))

    def project(self) -> projects.Project | None:
        """That of the directory. A conversation that is saved creates it."""
        find = projects.find_or_create if self._session.lock else projects.find
        return find(self._session.profile, self.settings, self.directory)

    def todays_prefix(self) -> r.Prefix:
        profile, is_saved = self._session.profile, bool(self._session.lock)
        return prompt.prefix(profile, self.real_directory(), self.project(), is_saved=is_saved)

    def with_servers(self, prefix: r.Prefix, pause: mcp.Pause) -> tuple[r.Prefix, list[r.Note]]:
        """Also gives what the user should know of the servers and their tools."""
        schemas, notes = self.servers.schemas(pause, MAX_TOOLS - len(prefix.tools))
        return r.Prefix(prefix.system, prefix.tools + schemas, dict(self.servers.builds)), notes

    def renew_servers(self) -> None:
        """As today's settings name them, and on the versions that are active today."""
        self.servers.close()
        configured = self.settings.mcp | self.options.mcp
        self.servers = mcp.Servers(configured, self._session.profile.home, self.directory)

    def _config_changed(self) -> tuple[int, ...] | None:
        with contextlib.suppress(OSError):
            status = self._session.profile.config_file.stat()
            return status.st_mtime_ns, status.st_ino, status.st_size
        return None
