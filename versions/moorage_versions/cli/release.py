"""The publisher's commands."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall, counted, notice, result
from moorage_versions.cli.install_options import Fingerprint
from moorage_versions.publish import bundle as bundles
from moorage_versions.publish import catalog as publishing
from moorage_versions.publish import folder as folders
from moorage_versions.publish import metadata, new_release, pruning, status
from moorage_versions.publish.bootstrap import has_windows
from moorage_versions.publish.keys import ROLES
from moorage_versions.releases.documents import DEFAULT_CHANNEL, PLATFORMS
from moorage_versions.sources import python_downloads, spec

app = typer.Typer()
release = typer.Typer(help="Publish signed releases in a folder of static files.")
app.add_typer(release, name="release")

Repository = Annotated[
    str,
    typer.Argument(metavar="FOLDER", help="The folder that is served, or a GitHub release's URL."),
]
Keys = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="The private keys. [default: beside config.toml]"),
]
Version = Annotated[str, typer.Argument(help="A published version.")]
Channel = Annotated[str, typer.Option(metavar="NAME", help="The channel.")]
Rollout = Annotated[
    int, typer.Option(min=0, max=100, metavar="PERCENT", help="The share of machines that get it.")
]
Platforms = Annotated[
    list[str] | None,
    typer.Option("--platform", metavar="NAME", help=f"Repeat for each of {', '.join(PLATFORMS)}."),
]
DropTargets = Annotated[
    bool, typer.Option("--drop-targets", help="Go on although the release before had more targets.")
]


def _public(url: str | None) -> str | None:
    if url is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w.~%+=,/-]*)?", url, re.A):
        raise WrongCall(
            "--url takes the address at which the folder is served, with no login or query",
            "give one like https://releases.example.com/shop",
        )
    return url and url.removesuffix("/install.sh").removesuffix("/install.ps1").rstrip("/")


Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        help="Where it is served, for install.sh. It is remembered.",
        callback=_public,
    ),
]
ShipPython = Annotated[
    bool | None,
    typer.Option(
        "--ship-python/--no-ship-python",
        help="Bring a Python to each platform, as new repositories do. It is remembered.",
    ),
]


@release.command()
def init(
    repository: Repository,
    url: Url = None,
    ship_python: ShipPython = None,
    flat: Annotated[bool, typer.Option("--flat", help="For a host that has no folders.")] = False,
    keys: Keys = None,
) -> None:
    """Make an empty repository and its keys."""
    if ship_python is None and (setting := python_downloads.forbidden_by()):
        notice(f"note: its releases will bring no Python, since {setting} forbids fetching one")
        ship_python = False
    choices = folders.Choices(url or "", ship_python is not False, has_old_clients=False)
    with folders.place_at(repository) as place:
        fingerprint, keys = metadata.init(Home.locate(), place, keys, choices, is_flat=flat)
    result(f"Made the repository {repository}")
    result(f"Fingerprint: {fingerprint}")
    result(f"Private keys: {keys}")
    result("Give users the fingerprint. Keep the root key offline: only `rotate` needs it.")


@release.command()
def publish(
    repository: Repository,
    source: Annotated[str, typer.Argument(help="A wheel, a folder, a git URL or a requirement.")],
    channel: Channel = DEFAULT_CHANNEL,
    rollout: Rollout = 100,
    notes: Annotated[str, typer.Option(metavar="TEXT", help="Shown with the update.")] = "",
    platforms: Platforms = None,
    pythons: Annotated[
        list[str] | None,
        typer.Option(
            "--python",
            metavar="X.Y[.Z]",
            help="Repeat for each Python. The newest is the one to ship.",
        ),
    ] = None,
    ship_python: ShipPython = None,
    revise: Annotated[
        bool,
        typer.Option(
            "--revise", help="Change the dependencies or the Python of a published version."
        ),
    ] = False,
    drop_targets: DropTargets = False,
    url: Url = None,
    installer: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE", help="The Moorage to carry. [default: the core of this one]"
        ),
    ] = None,
    lock: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Ship the dependencies of this pylock.toml or uv.lock."),
    ] = None,
    trial: Annotated[
        bool, typer.Option("--trial/--no-trial", help="Install and start it before signing.")
    ] = True,
    keys: Keys = None,
) -> None:
    """Resolve a source, try it, store its wheels and sign the release.

    Platforms and Pythons default to those of the release before, or else to this machine's.
    """
    bootstrap = spec.parse(installer) if installer else None
    publication = new_release.Publication(
        *(channel, rollout, notes, platforms or [], pythons or [], bootstrap, lock),
        *(trial, revise, drop_targets, url, ship_python),
    )
    with folders.opened(Home.locate(), repository, keys) as folder:
        made = new_release.publish(folder, spec.parse(source), publication)
    what = f"{made.release.app} {made.release.version}"
    what += f", revision {made.release.revision}," if made.release.revision else ""
    if made.has_changed:
        result(f"Published {what} on {channel} at {made.rollout}%")
    else:
        result(f"{what} is on {channel} at {made.rollout}% already, so nothing has changed")
    shipped = sorted({python.release for python in made.release.pythons.values()})
    result(f"For {_targets(list(made.release.wheels), shipped)}")
    if untried := [target for target in made.added if target not in made.tried]:
        result(f"Not tried here: {', '.join(untried)}")
    if address := folder.choices.url:
        if not all(has_windows([target]) for target in made.release.wheels):
            script = shlex.quote(f"{address}/install.sh")
            result(f"Users install it with:  curl -fsSL {script} | sh")
        if has_windows(made.release.wheels):
            script = f"{address}/install.ps1".replace("'", "''")
            result(f"On Windows:  irm '{script}' | iex")
    else:
        notice("note: install.sh has to be given its address, until you publish with --url")


def _targets(targets: list[str], pythons: list[str]) -> str:
    return ", ".join(targets) + (f", with Python {' and '.join(pythons)}" if pythons else "")


@release.command("status")
def status_command(
    place: Annotated[str, typer.Argument(metavar="FOLDER_OR_URL", help="The repository.")],
    fingerprint: Fingerprint = None,
    days: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=3650,
            help="How long the timestamp must still last. [default: a third of its life]",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show channels, rollouts, yanks, targets and expiry dates. It needs no key.

    It ends with status 1 if the repository cannot be verified, something in it expires soon, or a
    channel offers nothing.
    """
    location = spec.parse(place).source.location if "://" in place else os.path.abspath(place)
    found = status.of(location, fingerprint or "", days)
    if as_json:
        print(json.dumps(msgspec.to_builtins(found), indent=2))
    else:
        _print_status(found)
    raise typer.Exit(bool(found.problems))


def _print_status(found: status.Status) -> None:
    result(f"{found.app}, with the fingerprint {found.fingerprint}\nChannels")
    for name, steps in found.channels.items():
        result(f"  {name}: {', '.join(f'{s.version} at {s.rollout}%' for s in steps) or 'nothing'}")
    result("Releases")
    for version, targets in found.targets.items():
        result(f"  {version}: {_targets(targets, found.pythons[version])}")
    for version, reason in found.yanked.items():
        result(f"  {version} is yanked" + f": {reason}" * bool(reason))
    result("Expires")
    for role, moment in found.expires.items():
        result(f"  {role}: {moment:%Y-%m-%d %H:%M} UTC")
    for problem in found.problems:
        notice(f"warning: {problem}")


@release.command()
def promote(
    repository: Repository,
    version: Version,
    channel: Channel = DEFAULT_CHANNEL,
    rollout: Rollout = 100,
    drop_targets: DropTargets = False,
    keys: Keys = None,
) -> None:
    """Put a published version on a channel, or change its percentage there."""
    with folders.opened(Home.locate(), repository, keys) as folder:
        version = publishing.promote(folder, version, channel, rollout, drop_targets=drop_targets)
    result(f"{version} is on {channel} at {rollout}%")


@release.command()
def yank(
    repository: Repository,
    version: Version,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown to those who run it.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Offer it again.")] = False,
    keys: Keys = None,
) -> None:
    """Withdraw a version. Machines leave it at their next update, unless they hold it."""
    with folders.opened(Home.locate(), repository, keys) as folder:
        version = publishing.yank(folder, version, None if undo else reason)
    result(f"{version} is {'offered again' if undo else 'yanked'}")


@release.command()
def prune(
    repository: Repository,
    keep: Annotated[
        int, typer.Option(min=0, metavar="N", help="The newest releases to keep in any case.")
    ] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    keys: Keys = None,
) -> None:
    """Remove old releases and their files. What a channel offers to any machine stays."""
    with folders.opened(Home.locate(), repository, keys) as folder:
        pruned = pruning.prune(folder, keep, dry_run=dry_run)
    versions = ", ".join(pruned.versions) or "no release"
    verb = "Would remove" if dry_run else "Removed"
    result(f"{verb} {versions}, and {counted(pruned.files, 'file')}")


@release.command()
def refresh(
    repository: Repository,
    days: Annotated[
        float | None,
        typer.Option(min=1e-5, max=365, help="How long a timestamp lasts from now on. At first 7."),
    ] = None,
    keys: Keys = None,
) -> None:
    """Sign the timestamp anew. Run it daily; it needs only the online key."""
    with folders.opened(Home.locate(), repository, keys) as folder:
        until = metadata.refresh(folder, days)
    result(f"Clients accept {repository} until {until:%Y-%m-%d %H:%M} UTC")


@release.command()
def rotate(
    repository: Repository,
    names: Annotated[
        list[str] | None,
        typer.Option("--key", metavar="NAME", help="root, targets or online. [default: all]"),
    ] = None,
    keys: Keys = None,
) -> None:
    """Replace keys. Clients follow by themselves, and the fingerprint stays."""
    names = list(dict.fromkeys(names or ROLES))
    if set(names) - ROLES.keys():
        raise WrongCall(f"--key takes {', '.join(ROLES)}")
    with folders.opened(Home.locate(), repository, keys) as folder:
        metadata.rotate(folder, names)
        for name in names:
            result(f"New {name} key: {folder.keys.path(name, folder.key(name))}")


@release.command()
def bundle(
    repository: Repository,
    output: Annotated[Path, typer.Argument(metavar="FILE.pyz", help="The file to write.")],
    version: Annotated[
        str | None, typer.Option("--version", metavar="VERSION", help="[default: the stable one]")
    ] = None,
    platforms: Platforms = None,
) -> None:
    """Write one file that installs with no network. It needs no key."""
    if output.suffix != ".pyz":
        raise WrongCall("a bundle's name must end in .pyz")
    with folders.opened(Home.locate(), repository, None) as folder:
        made = bundles.write(folder, version, platforms or [], output)
    install = shlex.join(["sh", str(output)])
    result(f"Wrote {made.app} {made.version} to {output}. Install it with:  {install}")
    if has_windows(platforms or made.wheels):
        script = output.with_suffix(".ps1").name
        result(f'On Windows, beside {script}:  powershell -ExecutionPolicy Bypass -File "{script}"')
