"""The publisher's commands."""

from pathlib import Path
from typing import Annotated

import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall, result
from moorage_versions.publish import catalog as publishing
from moorage_versions.publish import folder as folders
from moorage_versions.publish import metadata as upkeep
from moorage_versions.publish.keys import ROLES
from moorage_versions.releases.documents import DEFAULT_CHANNEL, PLATFORMS
from moorage_versions.sources import spec as sources

app = typer.Typer()
release = typer.Typer(help="Publish signed releases in a folder of static files.")
app.add_typer(release, name="release")

Repository = Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder that is served.")]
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


@release.command()
def init(repository: Repository, keys: Keys = None) -> None:
    """Make an empty repository and its keys."""
    fingerprint, keys = upkeep.init(Home.locate(), repository, keys)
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
        list[str] | None, typer.Option("--python", metavar="X.Y", help="Repeat for each Python.")
    ] = None,
    installer: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="The Moorage that bootstraps another app."),
    ] = None,
    keys: Keys = None,
) -> None:
    """Resolve a source, store its wheels and sign the release.

    Platforms and Pythons default to those of the newest release, or else to this machine's.
    """
    bootstrap = sources.parse(installer) if installer else None
    wish = publishing.Publication(
        channel, rollout, notes, platforms or [], pythons or [], bootstrap
    )
    home = Home.locate()
    with folders.opened(home, repository, keys) as folder:
        made = publishing.publish(home, folder, sources.parse(source), wish)
    result(f"Published {made.app} {made.version} on {channel} at {rollout}%")
    result(f"For {', '.join(made.wheels)}")


@release.command()
def promote(
    repository: Repository,
    version: Version,
    channel: Channel = DEFAULT_CHANNEL,
    rollout: Rollout = 100,
    keys: Keys = None,
) -> None:
    """Put a published version on a channel, or change its percentage there."""
    with folders.opened(Home.locate(), repository, keys) as folder:
        version = publishing.promote(folder, version, channel, rollout)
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
        until = upkeep.refresh(folder, days)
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
        upkeep.rotate(folder, names)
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
        made = publishing.bundle(folder, version, platforms or [], output)
    result(f"Wrote {made.app} {made.version} to {output}. Install it with:  python3 {output.name}")
