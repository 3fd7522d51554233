"""The first step of an update: from what is asked to an exact list of wheels, and a Python."""

import shlex

from moorage_versions.base import advice
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import version_of
from moorage_versions.install import decisions
from moorage_versions.install.decisions import Goal, Resolved
from moorage_versions.sources import held_back, interpreter, other_pythons, python_downloads, uv
from moorage_versions.sources import resolve as sources
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.plugins import NO_CHANGES
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.spec import Source
from moorage_versions.store.apps import App


def resolve(app: App, goal: Goal, known: Resolved | None = None) -> Resolved:
    """`known` is taken if it came from the same source, for the same Python."""
    state = app.state()
    if not goal.source and "source" not in state:
        app.require_managed()
        raise Failure(
            f"where {app.name} came from is not known",
            f"say it:  {advice.command('update', app.name)} --from SOURCE",
        )
    source = decisions.source_to_use(goal, state)
    python = (
        known.python if known and not app.active else other_pythons.for_update(app, goal.python)
    )
    if known and known.python == python and source in (known.source, known.offer.source):
        offer = known.offer
    else:
        python, offer = _on_a_fitting_python(app.home, app, source, python, goal)
    if goal.choices.plugins != NO_CHANGES and decisions.is_behind(goal, offer, app.active):
        stay = goal._replace(version=version_of(app.active or ""))
        python, offer = _on_a_fitting_python(app.home, app, source, python, stay)
    if offer.wheels.app != app.name:
        raise Failure(
            f"{offer.source} holds {offer.wheels.app}, not {app.name}",
            "to manage it as an app of its own, use moorage install",
        )
    return Resolved(source, python, offer)


def resolve_unnamed(home: Home, goal: Goal) -> Resolved:
    """For a source whose app is not known yet."""
    source = decisions.source_to_use(goal, {})
    likely = sources.app_of(home, source)
    python = interpreter.choose(home, goal.python, likely and likely.state().get("python"))
    return Resolved(source, *_on_a_fitting_python(home, likely, source, python, goal))


def _on_a_fitting_python(
    home: Home, app: App | None, source: Source, python: Interpreter, goal: Goal
) -> tuple[Interpreter, Offer]:
    """A new app gets a Python that its newest version runs on. One that has a Python keeps it."""
    is_free = not goal.python and not (app and app.active)
    offer = None
    try:
        offer = sources.resolve(home, source, python, goal.version, goal.choices, app)
        needed = offer.python_needed
    except uv.UvFailure as failure:
        needed, unfit = held_back.python_needed(failure), failure
        if not needed:
            raise
    if needed and is_free and (other := _find_or_fetch(home, needed)):
        notice(f"Python {needed} is needed, so {other.path} is used")
        return other, sources.resolve(home, source, other, goal.version, goal.choices, app)
    if offer:
        return python, offer
    command = ""
    if app and app.active and not goal.source and goal.choices == sources.NO_CHOICES:
        version = f" --to {shlex.quote(goal.version)}" if goal.version else ""
        command = advice.command("update", app.name) + version
    unfit.advice = (*unfit.advice[:-1], held_back.python_advice(home, needed, command))
    raise unfit


def _find_or_fetch(home: Home, needed: str) -> Interpreter | None:
    if python_downloads.forbidden_by():
        return interpreter.find(home, needed)
    try:
        return interpreter.choose(home, needed)
    except Failure as failure:  # an older version may yet do
        notice(f"warning: {failure}")
        return None
