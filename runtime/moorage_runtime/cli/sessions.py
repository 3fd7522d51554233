"""`moorage sessions`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from moorage_runtime.cli import AsJson, ProfileName, SessionName
from moorage_runtime.profile import Profile
from moorage_runtime.records import storable
from moorage_runtime.sessions import catalog, operations, projects
from moorage_runtime.sessions.session import Session
from moorage_runtime.surfaces.terminal import tables
from moorage_versions.base.messages import Failure, WrongCall, notice, result

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="sessions")

_DEFAULT_LIMIT = 20


_Here = Annotated[bool, typer.Option("--here", help="This directory's (the default).")]
_Everywhere = Annotated[bool, typer.Option("--all", help="Every directory's.")]
_Limit = Annotated[int, typer.Option(min=0, metavar="N", help="The newest N; 0 for no limit.")]


@group.callback(invoke_without_command=True)
def sessions(
    context: typer.Context,
    here: _Here = False,
    everywhere: _Everywhere = False,
    limit: _Limit = _DEFAULT_LIMIT,
    as_json: AsJson = False,
    profile: ProfileName = None,
) -> None:
    """List, search, show and change saved conversations."""
    if not context.invoked_subcommand:
        list_(here, everywhere, limit, as_json, profile)


@group.command("list")
def list_(
    here: _Here = False,
    everywhere: _Everywhere = False,
    limit: _Limit = _DEFAULT_LIMIT,
    as_json: AsJson = False,
    profile: ProfileName = None,
) -> None:
    """List sessions, newest first."""
    if here and everywhere:
        raise WrongCall("--here cannot go with --all")
    where = Profile.locate(profile)
    directory = None if everywhere else catalog.real_directory()
    found = catalog.rows(where, directory=directory, limit=limit + 1 if limit else None)
    rows = found[: limit or None]
    if as_json:
        tables.print_json(rows)
    elif rows:
        tables.print_lines(tables.sessions(rows, grouped=everywhere))
    else:
        others = f"\n  those of other directories:  {where.command('sessions --all')}"
        notice("no sessions" if everywhere else f"no sessions in {directory}{others}")
    for row in rows:
        if row.state == "damaged":
            notice(f"warning: {row.detail}")
    if len(found) > len(rows) and not as_json:
        notice(f"these are the newest {limit}; for all of them, add --limit 0")


@group.command()
def search(
    words: Annotated[list[str], typer.Argument(help="All must occur. is:STATE narrows it.")],
    here: Annotated[bool, typer.Option("--here", help="Only this directory's.")] = False,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="The best N; 0 for no limit.")
    ] = _DEFAULT_LIMIT,
    as_json: AsJson = False,
    profile: ProfileName = None,
) -> None:
    """Find sessions by their titles, prompts and replies."""
    where = Profile.locate(profile)
    rows = catalog.rows(where, directory=catalog.real_directory() if here else None)
    found = catalog.matching(where, rows, storable(" ".join(words)))
    if as_json:
        tables.print_json(found[: limit or None])
    elif found:
        tables.print_lines(tables.sessions(found[: limit or None], grouped=not here))
    else:
        notice("no session matches")
    if 0 < limit < len(found) and not as_json:
        notice(f"these are {limit} of {len(found)}; for all of them, add --limit 0")


@group.command()
def rename(
    name: SessionName, title: Annotated[list[str], typer.Argument()], profile: ProfileName = None
) -> None:
    """Give a session a title."""
    from moorage_runtime.client import single_request

    where = Profile.locate(profile)
    single_request.rename(where, catalog.find_typed(where, name).id, storable(" ".join(title)))


@group.command()
def export(name: SessionName, profile: ProfileName = None) -> None:
    """Print a conversation as Markdown."""
    from moorage_runtime.surfaces.export import as_markdown

    where = Profile.locate(profile)
    session = Session.open(where, catalog.find_typed(where, name).id, save=False)
    result(as_markdown(session).replace("\r\n", "\n").strip())


@group.command()
def show(name: SessionName, as_json: AsJson = False, profile: ProfileName = None) -> None:
    """Print a conversation in full."""
    from moorage_runtime.sessions.replay import replay
    from moorage_runtime.surfaces import labels
    from moorage_runtime.surfaces.terminal import print_events

    where = Profile.locate(profile)
    row = catalog.find_typed(where, name)
    session = Session.open(where, row.id, save=False)
    for warning in session.warnings or [row.detail] * (row.state == "damaged"):
        notice(f"warning: {warning}")
    if as_json:
        tables.print_json(session.saved + session.pending)
        return
    result(f"{row.id}  {row.title}\n{row.directory or 'no directory'} · {row.state}")
    print_events.show(replay(session)[0])
    result(f"\n{labels.usage_line(session.history.totals)}")


@group.command()
def pin(
    name: SessionName,
    version: Annotated[
        str | None, typer.Argument(help="A version or a build; else the one that last ran it.")
    ] = None,
    profile: ProfileName = None,
) -> None:
    """Resume a session on one version, and keep that version installed."""
    from moorage_runtime.client import pins

    where = Profile.locate(profile)
    row = catalog.find_typed(where, name)
    result(f"session {row.id} is pinned to {pins.pin(where, row, version).version}")


@group.command()
def unpin(name: SessionName, profile: ProfileName = None) -> None:
    """Let a session resume on the active version."""
    from moorage_runtime.client import pins

    where = Profile.locate(profile)
    row = catalog.find_typed(where, name)
    pins.unpin(where, row)
    result(f"session {row.id} resumes on the active version")


@group.command()
def move(
    name: Annotated[
        str, typer.Argument(metavar="ID", help="A session; or, with a slash, a former directory.")
    ],
    directory: Annotated[str, typer.Argument(help="Its new directory.")] = ".",
    profile: ProfileName = None,
) -> None:
    """Give a session, or all of a former directory's, to a directory."""
    where, target = Profile.locate(profile), catalog.real_directory(directory)
    if not os.path.dirname(name):
        rows = [catalog.find_typed(where, name)]
    else:
        former = str(Path(name).expanduser().resolve())
        rows = [row for row in catalog.rows(where, directory=former) if row.directory]
    if not rows:
        raise Failure(
            f"no session belongs to {name}", f"see them:  {where.command('sessions --all')}"
        )
    for row in rows:
        operations.move(where, row.id, target)
        result(f"session {row.id} belongs to {target}")
    settings = where.settings()
    if os.path.dirname(name):
        projects.move(where, settings, rows[0].directory or "", target)
    projects.find_or_create(where, settings, target)


@group.command()
def branch(
    name: SessionName,
    at: Annotated[
        int | None, typer.Option(metavar="N", help="End with this prompt; messages count from 0.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="Other words for that prompt.")] = None,
    profile: ProfileName = None,
) -> None:
    """Copy a session's history into a new session, and print its id."""
    if prompt is not None and (at is None or not prompt.strip()):
        raise WrongCall("--prompt needs some words, and --at to say which prompt they replace")
    where = Profile.locate(profile)
    result(operations.branch(where, catalog.find_typed(where, name).id, at, prompt))


@group.command("import")
def import_(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders; else ~/.octo/sessions.")
    ] = None,
    profile: ProfileName = None,
) -> None:
    """Copy in the sessions of the octo agent."""
    from moorage_runtime.sessions import octo_import

    where = Profile.locate(profile)
    files = octo_import.find_files(paths or [Path.home() / ".octo" / "sessions"])
    failed = 0
    for path in files:
        try:
            session, is_new, damaged = octo_import.import_file(where, path)
        except (Failure, OSError) as error:
            failed += 1
            notice(
                f"error: {error.strerror}: {path}"
                if isinstance(error, OSError)
                else f"error: {error}"
            )
            continue
        for number in damaged[:20]:
            notice(f"warning: line {number} is damaged, and skipped, in {path}")
        result(f"imported {session}" if is_new else f"{session} is here already")
    if failed or not files:
        raise Failure(
            f"{failed} of {len(files)} files failed" if files else "no .jsonl file is there"
        )


@group.command()
def delete(
    names: Annotated[list[str], typer.Argument(metavar="ID...")], profile: ProfileName = None
) -> None:
    """Delete sessions, with their journals and pins."""
    where = Profile.locate(profile)
    for session in dict.fromkeys([catalog.find_typed(where, name).id for name in names]):
        operations.delete(where, session)
        result(f"deleted {session}")
