"""A second try for an old version, which often fails only on today's dependencies."""

from datetime import UTC, timedelta

from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.settings import StoreSettings
from moorage_versions.build import builder
from moorage_versions.build.trial import TrialFailure
from moorage_versions.install.decisions import UpdateOptions
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import resolve
from moorage_versions.store.apps import App


def build_as_of(
    app: App,
    options: UpdateOptions,
    offer: Offer,
    python: Interpreter,
    settings: StoreSettings,
    failure: TrialFailure,
) -> tuple[str, Offer]:
    """Build `offer` with dependencies no newer than its release, or raise `failure`.

    The date is not remembered, or the app could never be updated.
    """
    released = offer.wheels.released
    if not (options.version and released) or options.choices.exclude_newer:
        raise failure
    day = released.astimezone(UTC).date()
    choices = options.choices._replace(as_of=f"{day + timedelta(1)}T00:00:00Z", preferred={})
    name, cause = f"{app.name} {offer.wheels.version}", failure.what.rpartition(": ")[2]
    try:
        older = resolve(app.home, offer.source, python, options.version, choices, app)
        if older.wheels.digest != offer.wheels.digest:
            notice(f"{name} failed its trial ({cause}). Trying the dependencies of {day}")
            build = builder.reuse_or_build(app, older, python, settings, options.marks)
            remark = (
                f"{name} does not start with today's dependencies, "
                f"so it has none newer than its release on {day}"
            )
            return build, older._replace(remarks=(*older.remarks, remark))
    except Failure as second:
        if getattr(second, "kind", "") in ("network", "disk"):
            raise
        cause = second.what.rpartition(": ")[2]
        failure.advice += (f"the dependencies of its release day, {day}, did no better: {cause}",)
    raise failure
