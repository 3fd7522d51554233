"""The first step of an update: from what is asked to an exact list of wheels, and a Python."""

import os

from packaging.version import Version

from moorage_versions.base import advice, system
from moorage_versions.base.home import Home
from moorage_versions.base.messages import PASSING, Failure, Kind, notice
from moorage_versions.base.names import MOORAGE, version_of
from moorage_versions.install import decisions
from moorage_versions.install.decisions import Goal, Resolved
from moorage_versions.releases.documents import DEFAULT_CHANNEL
from moorage_versions.sources import held_back, interpreter, other_pythons, python_downloads, uv
from moorage_versions.sources import resolve as sources
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.other_pythons import Unfit
from moorage_versions.sources.plugins import NO_CHANGES
from moorage_versions.sources.pylock import Offer, WheelList
from moorage_versions.sources.spec import INDEX, Source
from moorage_versions.store import carried
from moorage_versions.store.apps import App


def resolve(
    app: App, goal: Goal, known: Resolved | None = None, *, check: bool = False
) -> Resolved:
    """`known` is taken if it came from the same source, for the same Python."""
    state = app.state()
    if not goal.source and "source" not in state:
        app.require_managed()
        raise Failure(
            f"where {app.name} came from is not known",
            f"say it:  {advice.command('update', app.name)} --from SOURCE",
        )
    if app.name == MOORAGE and not goal.source and carried.is_a_carried_core(app.home):
        return _newest_carried(app, goal, check)
    source = decisions.source_to_use(goal, state)
    if app.name != MOORAGE:
        goal = _with_uvs_python(goal, app)
    python = (
        known.python if known and not app.active else other_pythons.for_update(app, goal.python)
    )
    if (
        known
        and known.python in (python, known.offer.python)
        and source in (known.source, known.offer.source)
    ):
        python, offer = known.python, known.offer
    else:
        python, offer = _on_a_fitting_python(app.home, app, source, python, goal, check)
    if goal.choices.plugins != NO_CHANGES and decisions.is_behind(goal, offer, app.active):
        stay = goal._replace(version=version_of(app.active or ""))
        python, offer = _on_a_fitting_python(app.home, app, source, python, stay, check)
    elif source.kind == INDEX and decisions.is_behind(goal, offer, app.active):
        offer = _on_its_line(app, source, python, goal, check) or offer
    if App.named(app.home, offer.wheels.app) != app:
        raise Failure(
            f"{offer.source} holds {offer.wheels.app}, not {app.name}",
            "to manage it as an app of its own, use moorage install",
        )
    return Resolved(source, python, offer)


def resolve_unnamed(home: Home, goal: Goal) -> Resolved:
    """For a source whose app is not known yet."""
    source = decisions.source_to_use(goal, {})
    likely = sources.app_of(home, source)
    goal = _with_uvs_python(goal, likely)
    python = interpreter.choose(home, goal.python, likely and likely.state().get("python"))
    return Resolved(source, *_on_a_fitting_python(home, likely, source, python, goal, False))


def python_that_fits(app: App, goal: Goal, unfit: Unfit) -> Interpreter:
    """For an app that is free to choose. Any other is told what to do."""
    is_free = not (_with_uvs_python(goal, app).python or app.active)
    if is_free and (other := _move_to(app.home, unfit.needed)):
        return other
    unfit.advice = (held_back.python_advice(app.home, unfit.needed, _command(app, goal)),)
    raise unfit


def _newest_carried(core: App, goal: Goal, check: bool) -> Resolved:
    """Of the cores that the installed apps' repositories carry, or else the one that is active."""
    state, found, failures = core.state(), [], []
    for app in carried.carriers(core.home):
        source = Source.from_state(app.state()["source"])._replace(installer=True)
        channel = source.channel or DEFAULT_CHANNEL
        theirs = goal._replace(source=source, channel=channel, fingerprint=source.fingerprint)
        try:
            found.append(resolve(core, theirs, check=check))
        except Failure as failure:
            failures += [failure] if failure.kind not in (Kind.MISSING, Kind.WITHDRAWN) else []

    def rank(each: Resolved) -> tuple[Version, int]:
        offer = each.offer
        return decisions.rank_of_a_core(
            offer.wheels.version, offer.to_remember["serial"], offer.source, state
        )

    ours = Source.from_state(state["source"])
    active = decisions.rank_of_the_active_core(core.active, state)
    if ahead := [each for each in found if rank(each) >= active]:
        return max(ahead, key=rank)
    if failures:
        raise failures[0]
    if not (wheels := WheelList.of_build(core.active_path)):
        raise core.damaged(core.active)
    why = "no installed app's repository carries this version of Moorage, or a newer one"
    if goal != Goal():
        raise Failure(why, "name a source:  moorage update --from SOURCE")
    offer = Offer(wheels, ours, held_back=f"That is because {why}")
    return Resolved(ours, other_pythons.for_update(core, None), offer)


def _with_uvs_python(goal: Goal, app: App | None) -> Goal:
    if goal.python or (app and app.active):
        return goal
    return goal._replace(python=os.getenv("UV_PYTHON") or None)


def _on_its_line(
    app: App, source: Source, python: Interpreter, goal: Goal, check: bool
) -> Offer | None:
    """A pre-release is followed by the later ones of the same version, until that is out."""
    if (active := Version(version_of(app.active or ""))).is_prerelease:
        line = [source.range, f">={active.public},<={active.base_version}"]
        ranged = source._replace(range=",".join(filter(None, line)))
        try:
            offer = sources.resolve(app.home, ranged, python, None, goal.choices, app, check=check)
            return offer._replace(source=source, remarks=())
        except uv.UvFailure as failure:
            if failure.kind in PASSING:
                raise
    return None


def _command(app: App | None, goal: Goal) -> str:
    """The one that was given, if it is an update that can be spelled again."""
    if not (app and app.active) or goal.source or goal.choices != sources.NO_CHOICES:
        return ""
    version = f" --to {system.quote(goal.version)}" if goal.version else ""
    return advice.command("update", app.name) + version


def _on_a_fitting_python(
    home: Home, app: App | None, source: Source, python: Interpreter, goal: Goal, check: bool
) -> tuple[Interpreter, Offer]:
    """A new app gets a Python that its newest version runs on. One that has a Python keeps it."""
    is_free = not goal.python and not (app and app.active)
    offer = None
    try:
        offer = sources.resolve(home, source, python, goal.version, goal.choices, app, check=check)
        needed = offer.python_needed
    except (uv.UvFailure, Unfit) as failure:
        unfit = failure
        needed = failure.needed if isinstance(failure, Unfit) else held_back.python_needed(failure)
        if not needed:
            raise
    if needed and is_free and (other := _move_to(home, needed)):
        python, needed = other, ""
        offer = sources.resolve(home, source, other, goal.version, goal.choices, app)
    if not offer:
        unfit.advice = (
            *unfit.advice[:-1],
            held_back.python_advice(home, needed, _command(app, goal)),
        )
        raise unfit
    if needed and offer.signed:
        mend = held_back.python_advice(home, needed, _command(app, goal))
        offer = offer._replace(held_back=f"{offer.held_back}\n  {mend}")
    if offer.python and goal.python and goal.python != offer.python.path:
        remark = (
            f"It runs on the Python {offer.python.release} that it brings, not on {goal.python}"
        )
        offer = offer._replace(remarks=(*offer.remarks, remark))
    return offer.python or python, offer


def _move_to(home: Home, needed: str) -> Interpreter | None:
    if other := _find_or_fetch(home, needed):
        notice(f"Python {needed} is needed, so {other.path} is used")
    return other


def _find_or_fetch(home: Home, needed: str) -> Interpreter | None:
    if python_downloads.forbidden_by():
        return interpreter.find(home, needed)
    try:
        return interpreter.choose(home, needed)
    except Failure as failure:  # an older version may yet do
        notice(f"warning: {failure}")
        return None
