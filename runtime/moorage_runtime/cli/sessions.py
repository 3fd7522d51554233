"""`moorage sessions`."""

from pathlib import Path
from typing import Annotated

import typer

from moorage_runtime.cli import AsJson, ProfileName, SessionName
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, changes, projects
from moorage_runtime.sessions.session import Session
from moorage_runtime.surfaces.terminal import tables
from moorage_versions.base.messages import Failure, WrongCall, notice, result

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="sessions")

_DEFAULT_LIMIT = 20


@group.callback(invoke_without_command=True)
def sessions(
    context: typer.Context,
    here: Annotated[bool, typer.Option("--here", help="This directory's (the default).")] = False,
    everywhere: Annotated[bool, typer.Option("--all", help="Every directory's.")] = False,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="The newest N; 0 for no limit.")
    ] = _DEFAULT_LIMIT,
    as_json: AsJson = False,
    profile: ProfileName = None,
) -> None:
    """List, show and change saved conversations."""
    if context.invoked_subcommand:
        return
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
        notice(f"these are the newest {limit}; for all of them:  --limit 0")


@group.command()
def show(name: SessionName, as_json: AsJson = False, profile: ProfileName = None) -> None:
    """Print a conversation in full."""
    from moorage_runtime.agent import broadcast as feed
    from moorage_runtime.surfaces import labels as wording
    from moorage_runtime.surfaces.terminal import print_events as transcript

    where = Profile.locate(profile)
    row = catalog.find(where, name)
    session = Session.open(where, row.id, save=False)
    for warning in session.warnings or [row.detail] * (row.state == "damaged"):
        notice(f"warning: {warning}")
    if as_json:
        tables.print_json(session.saved + session.pending)
        return
    result(f"{row.id}  {row.title}\n{row.directory or 'no directory'} · {row.state}")
    transcript.show(feed.replay(session)[0])
    result(f"\n{wording.meter(session.history.totals)}")


@group.command()
def pin(
    name: SessionName,
    version: Annotated[
        str | None, typer.Argument(help="A version or a build; else the one that last ran it.")
    ] = None,
    profile: ProfileName = None,
) -> None:
    """Resume a session on one version, and keep that version installed."""
    from moorage_runtime.client import pins as repinning

    where = Profile.locate(profile)
    row = catalog.find(where, name)
    result(f"session {row.id} is pinned to {repinning.pin(where, row, version).version}")


@group.command()
def unpin(name: SessionName, profile: ProfileName = None) -> None:
    """Let a session resume on the active version."""
    from moorage_runtime.client import pins as repinning

    where = Profile.locate(profile)
    row = catalog.find(where, name)
    repinning.unpin(where, row)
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
    if "/" not in name:
        rows = [catalog.find(where, name)]
    else:
        former = str(Path(name).expanduser().resolve())
        rows = [row for row in catalog.rows(where, directory=former) if row.directory]
    if not rows:
        raise Failure(
            f"no session belongs to {name}", f"see them:  {where.command('sessions --all')}"
        )
    for row in rows:
        changes.move(where, row.id, target)
        result(f"session {row.id} belongs to {target}")
    settings = where.settings()
    if "/" in name:
        projects.move(where, settings, rows[0].directory or "", target)
    projects.file_under(where, settings, target)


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
    result(changes.branch(where, catalog.find(where, name).id, at, prompt))


@group.command("import")
def import_(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders; else ~/.octo/sessions.")
    ] = None,
    profile: ProfileName = None,
) -> None:
    """Copy in the sessions of the octo agent."""
    from moorage_runtime.sessions import octo_import as octo

    where = Profile.locate(profile)
    files = octo.files(paths or [Path.home() / ".octo" / "sessions"])
    failed = 0
    for path in files:
        try:
            session, is_new, damaged = octo.bring_in(where, path)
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
    for session in dict.fromkeys([catalog.find(where, name).id for name in names]):
        changes.delete(where, session)
        result(f"deleted {session}")
