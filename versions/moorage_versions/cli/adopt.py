"""adopt."""

import contextlib
from collections.abc import Iterator
from typing import Annotated

import typer

from moorage_versions.adopt import adoption, environments
from moorage_versions.adopt.environments import Contents
from moorage_versions.adopt.receipts import Copy
from moorage_versions.base import system
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, WrongCall, require_consent, result
from moorage_versions.base.names import MOORAGE, normalize, version_of
from moorage_versions.cli.batches import Batch
from moorage_versions.doctor import repair
from moorage_versions.install import search_path, stubs
from moorage_versions.store.apps import App

app = typer.Typer()


@app.command()
def adopt(
    names: Annotated[list[str] | None, typer.Argument(metavar="[APP]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Take over all there are.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Take over programs that `uv tool` or pipx installed, as they are.

    Each is built and tried first. Only then does the other tool remove its copy.
    """
    home, batch = Home.locate(), Batch()
    copies = adoption.candidates(home)
    if bool(names) == everything and (names or not dry_run):
        there = f"uv and pipx have: {', '.join(copy.name for copy in copies) or 'nothing'}"
        raise WrongCall("name the programs, or give --all", there)
    wanted = list(dict.fromkeys(map(normalize, names or ())))
    for name in (name for name in wanted if name not in [copy.name for copy in copies]):
        with batch.item(name):
            if not App.named(home, name).active:
                raise Failure(f"neither uv nor pipx has {name}", "see:  moorage adopt --dry-run")
            result(f"{name} is managed already")
            batch.note(name, "Unchanged")
    plans: dict[Copy, Contents | None] = {}
    for copy in (c for c in copies if c.name in wanted or not (wanted or c.name == MOORAGE)):
        with batch.item(copy.name), _left_alone(copy):
            adoption.require_free(home, copy)
            found = None if adoption.is_begun(home, copy) else environments.read(copy)
            result(
                _plan(found) if found else f"{copy.name}: only {copy.tool}'s copy is left to remove"
            )
            plans[copy] = found
    if dry_run:
        for copy in plans:
            batch.note(copy.name, "Would adopt")
    elif plans:
        _require_consent(list(plans), yes)
        repair.after_a_move(home)
        for copy, found in plans.items():
            with batch.item(copy.name), _left_alone(copy):
                build = adoption.adopt(home, found) if found else adoption.finish(home, copy)
                _report(App.named(home, copy.name), build, copy)
                batch.note(copy.name, "Adopted")
    batch.finish("uv and pipx have nothing to adopt", always=False)


@contextlib.contextmanager
def _left_alone(copy: Copy) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failure.what = f"{copy.name} stays with {copy.tool}: {failure.what}"
        raise


def _plan(found: Contents) -> str:
    plugins = sorted({plugin.name for plugin in found.plugins})
    lines = [
        f"{found.copy.name} {found.own.version}, which {found.copy.tool} has from {found.source}"
    ]
    lines += [f"commands: {', '.join(path.name for path in found.receipt.commands)}"]
    lines += [f"plugins: {', '.join(plugins)}"] * bool(plugins)
    if (noted := found.receipt.indexes.noted) and noted.settings:
        lines.append(f"settings: {', '.join(noted.settings)}")
    lines += [f"not carried over: {', '.join(found.receipt.losses)}"] * bool(found.receipt.losses)
    return "\n  ".join(lines)


def _require_consent(copies: list[Copy], yes: bool) -> None:
    tools = " and ".join(sorted({copy.tool for copy in copies}))
    if not yes:
        question = f"Take these over, and have {tools} remove the old copies?"
        again = system.join(["moorage", "adopt", "--yes", *(copy.name for copy in copies)])
        require_consent(question, "nothing was adopted", again)


def _report(chosen: App, build: str, copy: Copy) -> None:
    result(f"Adopted {chosen.name} {version_of(build)} from {copy.tool}")
    state = chosen.state()
    search_path.warn_about_path(stubs.bin_folder(chosen, state), state["commands"])
