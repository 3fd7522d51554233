"""An app at a glance, and what one of its commands would start. Nothing here changes the store."""

from typing import NamedTuple

from moorage_versions.base import advice, system
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import version_of
from moorage_versions.install import search_path, stubs
from moorage_versions.sources.spec import Source
from moorage_versions.store import choice, failures, history, news, processes
from moorage_versions.store.apps import App, plugins_of


class AppSummary(NamedTuple):
    app: str
    version: str | None
    build: str | None
    python: str | None
    plugins: list[str]
    commands: list[str]
    source: str | None
    running: dict[str, list[int]]  # the pids, by build
    update: str | None
    held: bool
    problem: str | None
    damaged: bool
    old_processes: list[dict[str, object]]  # a `version`, `build` and `pids` for each other build
    yanked: dict[str, str]  # the reason, by version
    unproven: bool
    last_check: str | None
    last_failure: dict[str, str | None] | None


class Start(NamedTuple):
    app: str
    version: str
    build: str
    path: str
    rule: str
    why: str


def of(app: App) -> AppSummary:
    manifests, active, problem = app.builds(), app.active, None
    manifest = manifests.get(active or "", {})
    try:
        state = app.state()
    except Failure as failure:
        state, problem = {"history": []}, failure.what
    if "complete" not in manifest:
        problem = "damaged, see moorage doctor"
    running = processes.running(app.versions, manifests)
    pids = {build: [holder.pid for holder in running[build]] for build in running}
    source, failed = Source.remembered_in(state), failures.last(app)
    return AppSummary(
        app.name,
        active and version_of(active),
        active,
        manifest.get("python"),
        plugins_of(manifest),
        stubs.names_of(manifest),
        str(source) if source else None,
        pids,
        news.known_update(app),
        history.is_held(state["history"]),
        problem,
        bool(problem),
        [{"version": version_of(b), "build": b, "pids": pids[b]} for b in pids if b != active],
        news.yanked(app),
        bool(app.way_back),
        news.last_check(app),
        failed._asdict() if failed else None,
    )


def start_of(home: Home, command: str, plus: str | None) -> Start:
    app = _app_with(home, command := system.command_name(command))
    plus = f"+{plus.removeprefix('+')}" if plus else ""
    build, rule, why, *_ = choice.choose(app, plus, words=[command])
    if command not in stubs.names_of(app.builds().get(build, {})):
        raise Failure(
            f"{app.name} {build} has no command {command}, and applies here since {why}",
            f"see the other versions:  {advice.command('versions', app.name)}",
        )
    path = system.script(app.versions / build, command)
    return Start(app.name, version_of(build), build, str(path), rule, why)


def _app_with(home: Home, command: str) -> App:
    for app in App.all(home):
        if command in stubs.noted_names(state := app.state_if_readable()):
            path = system.command_file(folder := stubs.bin_folder(app, state), command)
            if stubs.holder(app, path) != app.name:
                continue
            if stubs.owner(home, path) != app.name:
                notice(f"warning: {path} is not {app.name}'s; see moorage doctor")
            search_path.warn_about_path(folder, [command])
            return app
    raise Failure(f"no app has the command {command[:200]}", "see what they have:  moorage list")
