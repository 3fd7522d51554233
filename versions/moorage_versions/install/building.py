"""The second step of an update: from a list of wheels to a build that has passed its trial.

An old version often fails only on today's dependencies. So one that was asked for by its number
gets a second try, with the dependencies of its time.
"""

from collections.abc import Callable
from datetime import UTC, timedelta

from moorage_versions.base.messages import Failure, Kind, notice
from moorage_versions.base.settings import StoreSettings
from moorage_versions.build import builder
from moorage_versions.build.builder import Recipe
from moorage_versions.install import resolving, stubs
from moorage_versions.install.decisions import Goal, Resolved
from moorage_versions.sources.other_pythons import Unfit
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import download, own_python, resolve
from moorage_versions.store import prune
from moorage_versions.store.apps import App, Manifest

_OF_A_TRIAL = Kind.BROKEN, Kind.IN_DOUBT


def build_on_a_fitting_python(
    app: App, resolved: Resolved, settings: StoreSettings, goal: Goal
) -> tuple[str, Resolved]:
    """An upper bound on Python shows only once the wheels are unpacked."""
    try:
        return build(app, resolved, settings, goal)
    except Unfit as unfit:  # once, since the goal then names a Python
        goal = goal._replace(python=resolving.python_that_fits(app, goal, unfit).path)
    return build_on_a_fitting_python(app, resolving.resolve(app, goal), settings, goal)


def build(
    app: App,
    resolved: Resolved,
    settings: StoreSettings,
    goal: Goal | None = None,
    marks: Manifest | None = None,
    approve: Callable[[list[str]], None] | None = None,
) -> tuple[str, Resolved]:
    """The build's id, and what it was made of. The caller holds the app's lock and the cache's.

    `marks` are further keys for its manifest. One that `replaces` another is always made anew.
    `approve` gets a new build's commands before any of its code runs, and may raise.
    """
    stubs.bin_folder(app, app.state())  # one that will not do is refused before the work
    marks, offer = marks or {}, resolved.offer
    is_old = goal and goal.version and offer.wheels.released and not goal.choices.exclude_newer
    before = app.builds().get(marks.get("replaces", "").partition(" ")[0] or app.active or "", {})
    # A repair or an adoption makes again what runs already, and a publisher has chosen Pythons.
    must_fit = goal is not None and not offer.signed
    recipe = Recipe(
        app, offer.wheels, resolved.python, settings, marks, before, bool(is_old), approve, must_fit
    )
    prune.sweep(app)
    try:
        return _reuse_or_build(recipe, offer), resolved
    except Failure as failure:
        if not (goal and is_old and failure.kind in _OF_A_TRIAL):
            raise
        if second := _as_of_its_release(recipe, offer, goal, failure):
            return second[0], resolved._replace(offer=second[1])
        if failure.kind == Kind.BROKEN:
            raise
    return _reuse_or_build(recipe._replace(needs_proof=False), offer), resolved


def _reuse_or_build(recipe: Recipe, offer: Offer) -> str:
    app = recipe.app
    recipe = recipe._replace(python=own_python(app.home, offer) or recipe.python)
    if "replaces" not in recipe.marks and (
        same := builder.reusable(app, offer.wheels, recipe.python)
    ):
        return same
    try:
        download(app.home, offer)
        return builder.build(recipe._replace(wheels=offer.wheels))
    except Failure as failure:
        if failure.kind in (Kind.BROKEN, Kind.DAMAGED) and app.is_managed:
            app.reject(offer.wheels.digest, failure.what)
        raise


def _as_of_its_release(
    recipe: Recipe, offer: Offer, goal: Goal, failure: Failure
) -> tuple[str, Offer] | None:
    """The date is not remembered, or the app could never be updated."""
    assert offer.wheels.released
    app, day = recipe.app, offer.wheels.released.astimezone(UTC).date()
    choices = goal.choices._replace(as_of=f"{day + timedelta(1)}T00:00:00Z", preferred={})
    name = f"{app.name} {offer.wheels.version}"
    try:
        older = resolve(app.home, offer.source, recipe.python, goal.version, choices, app)
        if older.wheels.digest != offer.wheels.digest:
            notice(f"{name} failed its trial ({failure.cause}). Trying the dependencies of {day}")
            remark = (
                f"{name} does not start with today's dependencies, "
                f"so it has none newer than its release on {day}"
            )
            return _reuse_or_build(recipe, older), older._replace(remarks=(*older.remarks, remark))
    except Failure as second:
        if second.kind in (Kind.NETWORK, Kind.DISK):
            raise
        worse = f"the dependencies of its release day, {day}, did no better: {second.cause}"
        failure.advice += (worse,)
    return None
