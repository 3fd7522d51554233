"""The Moorage that a release carries, for its machines to install and update the app with."""

from packaging.version import Version

from moorage_versions import __version__
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import CORE, MOORAGE, app_of
from moorage_versions.publish import core_wheel, draft, pythons
from moorage_versions.publish.draft import Draft, Plan
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.gathering import Gatherer
from moorage_versions.publish.pythons import Shipped
from moorage_versions.publish.targets import Target
from moorage_versions.releases.documents import Blob, Carried, Channels, Release
from moorage_versions.sources import interpreter, spec
from moorage_versions.sources.spec import Request
from moorage_versions.store import cache

PYTHONS = ["3.11", "3.12", "3.13", "3.14"]  # that Moorage runs on


def carried_by(
    folder: Folder, channels: Channels, app: Release, given: Request | None, *, anew: bool
) -> Carried:
    """The core that the repository has, unless ours is newer or the app's targets need another.

    `anew` takes today's dependencies in any case.
    """
    latest = channels.carried
    known = folder.read(latest.release, Release) if latest else None
    plan = _plan(folder, app, known)
    if known and not given and known.app == CORE and Version(known.version) >= Version(__version__):
        if latest and not anew and _serves(known, plan):
            return latest
        given = spec.parse(str(folder.stored(_own_wheel(folder, known))))
    request = given or spec.parse(str(core_wheel.write(cache.until_trimmed(folder.home))))
    gatherer = Gatherer.of(folder, request, None, {})
    if app_of(gatherer.wanted.name) != MOORAGE:
        raise Failure(f"--installer names {gatherer.wanted.name}", "it must be a source of Moorage")
    if gatherer.wanted.name == MOORAGE and channels.installer:  # its machines have no other source
        earlier = folder.read(channels.installer, Release).wheels.keys() - map(str, plan.targets)
        plan = plan._replace(targets=[*plan.targets, *map(Target.parse, sorted(earlier))])
    new = Draft.of(gatherer, plan)
    is_the_same = known and _serves(known, plan) and new.has_the_app_of(known)
    if latest and known and is_the_same and (not anew or new.has_the_dependencies_of(known)):
        return latest
    release = new.fetched().store()
    blob = folder.add("release.json", release)
    channels.carried = Carried(release.app, release.version, folder.targets.version, blob)
    if release.app == MOORAGE:
        channels.installer = blob
    return channels.carried


def _plan(folder: Folder, app: Release, known: Release | None) -> Plan:
    """On the app's own Python where it can, so that a machine needs only one."""
    targets, shipped = list[Target](), dict[str, Shipped]()
    for platform in sorted({Target.parse(target).platform for target in app.wheels}):
        if python := app.pythons.get(platform):
            shipped[platform] = Shipped(python)
            if Version(python.version) < Version(PYTHONS[0]):
                had = known.pythons.get(platform) if known else None
                request = had.release if had else interpreter.choose(folder.home, None).version
                shipped[platform] = pythons.fetch(folder.home, platform, request, had)
            targets.append(draft.exactly(platform, shipped[platform]))
        else:
            own = [t.python for t in map(Target.parse, app.wheels) if t.platform == platform]
            fitting = [each for each in own if Version(each) >= Version(PYTHONS[0])]
            targets += (Target(platform, each) for each in fitting or PYTHONS)
    return Plan(targets, shipped)


def _serves(known: Release, plan: Plan) -> bool:
    wanted = {platform: shipped.python for platform, shipped in plan.shipped.items()}
    return all(
        str(target) in known.wheels
        and known.pythons.get(target.platform) == wanted.get(target.platform)
        for target in plan.targets
    )


def _own_wheel(folder: Folder, release: Release) -> Blob:
    wheels = folder.read(next(iter(release.wheels.values())), list[Blob])
    return next(wheel for wheel in wheels if app_of(wheel.name.partition("-")[0]) == MOORAGE)
