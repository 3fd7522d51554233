"""Publish a release: list its wheels, fetch them, try them, and only then store and sign.

The app's own wheel never changes once it is published, and the rest only in a revision. So
publishing the same app again changes nothing, unless it adds a target or a channel.
"""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from packaging.version import Version

from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import MOORAGE, app_of
from moorage_versions.publish import carrying, draft, rehearsal
from moorage_versions.publish import catalog as catalogs
from moorage_versions.publish.draft import Draft
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.gathering import Gatherer
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Catalog, Channels, Release
from moorage_versions.sources.spec import Request
from moorage_versions.store import cache

MAX_NOTES = 4000


class Publication(NamedTuple):
    channel: str
    rollout: int
    notes: str
    platforms: list[str]  # by default those of the release before, or else this machine's
    pythons: list[str]
    installer: Request | None
    lock: Path | None
    trial: bool
    revise: bool
    drop_targets: bool
    url: str | None
    ships_python: bool | None


class Published(NamedTuple):
    release: Release
    rollout: int
    added: list[str]  # targets
    tried: list[str]
    has_changed: bool


def publish(folder: Folder, request: Request, publication: Publication) -> Published:
    folder.signer("targets"), folder.signer("online")  # fail before the work, not after
    catalogs.check_channel(publication.channel)
    if len(publication.notes) > MAX_NOTES:
        raise Failure(f"the notes are longer than {MAX_NOTES} characters", "link to the rest")
    choices, channels = folder.choices, folder.channels()
    given = {"url": publication.url, "ships_python": publication.ships_python}
    folder.choices = replace(choices, **{key: v for key, v in given.items() if v is not None})
    catalog = folder.read(channels.catalog, Catalog) if channels else Catalog()
    with cache.in_use_then_trimmed(folder.home):
        new = _draft(folder, channels, catalog, request, publication)
        if not publication.drop_targets:
            catalogs.require_targets(folder, channels, catalog, new.outline(), publication.channel)
        new = new.fetched()
        tried = rehearsal.run(folder, new) if publication.trial else []
        release = new.store()
        channels = channels or Channels(documents.FORMAT, release.app, Blob("", "", 0))
        installer, anew = publication.installer, publication.revise
        if app_of(release.app) != MOORAGE and (new.lists or installer or anew):
            release.carried = carrying.carried_by(folder, channels, release, installer, anew=anew)
    blob = folder.add("release.json", release)

    rollouts = catalog.rollouts.setdefault(publication.channel, {})
    # A job that runs again must not take back a rollout that was widened since.
    rollout = max(publication.rollout, rollouts.get(release.version, 0))
    before = catalog.releases.get(release.version), rollouts.get(release.version), choices
    if has_changed := before != (blob, rollout, folder.choices):
        catalog.releases[release.version], rollouts[release.version] = blob, rollout
        catalogs.commit(folder, channels, catalog)
    if release.version in channels.yanked:
        notice(f"warning: {catalogs.yanked(folder, release.version)}")
    return Published(release, rollout, list(new.lists), tried, has_changed)


def _draft(
    folder: Folder,
    channels: Channels | None,
    catalog: Catalog,
    request: Request,
    asked: Publication,
) -> Draft:
    """What is to be stored."""

    def after(version: str | None) -> Draft:
        """With that release's targets, Pythons and builds, where no others are asked for."""
        before = folder.read(catalog.releases[version], Release) if version else None
        gatherer = Gatherer.of(folder, request, asked.lock, before.built if before else {})
        if channels and channels.app != gatherer.wanted.name:
            raise Failure(
                f"{folder} is the repository of {channels.app}, not of {gatherer.wanted.name}",
                "give each app its own:  moorage release init FOLDER",
            )
        plan = draft.plan(folder, asked.platforms, asked.pythons, before)
        return Draft.of(gatherer, plan, asked.notes)

    new = after(newest := max(catalog.releases, key=Version, default=None))
    name, number = f"{new.base.app} {new.base.version}", Version(new.base.version)
    if number in map(Version, catalog.pruned):
        raise Failure(f"{name} was published and pruned", "give this one a new version number")
    # A fix to an older line must not get the Python of a later beta.
    earlier = (version for version in catalog.releases if Version(version) <= number)
    if (previous := max(earlier, key=Version, default=newest)) != newest:
        new = after(previous)
    if not (known := catalogs.known(catalog, new.base.version)):
        return new
    published = folder.read(catalog.releases[known], Release)
    if not new.has_the_app_of(published):
        raise Failure(
            f"{name} is published already with another wheel, and that never changes",
            "give this one a new version number",
        )
    return _revised(new, published) if asked.revise else _completed(new, published, asked)


def _revised(new: Draft, published: Release) -> Draft:
    notes, outline = new.base.notes or published.notes, new.outline()
    is_alike = (outline.wheels.keys(), outline.pythons) == (
        published.wheels.keys(),
        published.pythons,
    )
    if is_alike and notes == published.notes and new.has_the_dependencies_of(published):
        return new.added_to(published)
    return new._replace(base=replace(new.base, notes=notes, revision=published.revision + 1))


def _completed(new: Draft, published: Release, asked: Publication) -> Draft:
    """Its dependencies may have moved since, unless a lock names them."""
    named = [f"{python}." for python in asked.pythons]
    for what, differs in {
        "notes": new.base.notes not in ("", published.notes),
        "dependencies": asked.lock and not new.has_the_dependencies_of(published),
        "Pythons": named
        and any(
            not f"{published.pythons[platform].release}.".startswith(tuple(named))
            for platform in new.shipped.keys() & published.pythons.keys()
        ),
    }.items():
        if differs:
            raise Failure(
                f"{published.app} {published.version} is published already, with other {what}",
                "to change them for all who have it, add --revise",
            )
    return new.added_to(published)
