"""Install and update an app. `update` shows the whole of it.

Killed at any point, either leaves the old version or the new one active. Every step looks at
what is there before it acts, so running it again finishes the job.
"""

import shlex
from typing import NamedTuple

from moorage_launcher import history
from moorage_launcher.builds import version_of
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.settings import load_settings
from moorage_versions.build import additions, builder
from moorage_versions.build.trial import TrialFailure
from moorage_versions.install import (
    activation,
    decisions,
    launcher_copy,
    old_versions,
    passwords,
    schedule,
    stubs,
    takeover,
)
from moorage_versions.install.decisions import Outcome, UpdateOptions
from moorage_versions.sources import held_back, interpreter, other_pythons, python_downloads, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.plugins import NO_CHANGES
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import NO_CHOICES, app_of, parse_version, resolve
from moorage_versions.sources.spec import INDEX, Request, Source
from moorage_versions.store import cache, news, prune
from moorage_versions.store.apps import App, require_known_format


class Resolved(NamedTuple):
    source: Source
    python: Interpreter
    offer: Offer


def update(app: App, options: UpdateOptions, known: Resolved | None = None) -> Outcome:
    """`known` spares resolving a source twice."""
    require_known_format(app.home)
    settings = load_settings(app.home)
    with cache.in_use_then_trimmed(app.home), app.lock():
        before = app.active
        passwords.hide(app.home)

        # 1. Ask the source for an exact list of wheels.
        _, python, offer = resolve_for(app, options, known)
        if before and (why := _reason_to_stay(app, before, options, offer, python)):
            return Outcome(why, app, before, offer)

        # 2. Build them in a new folder, and try the result. No launch can see it yet.
        try:
            after = builder.reuse_or_build(app, offer, python, settings, options.marks)
        except TrialFailure as failure:
            after, offer = old_versions.build_as_of(app, options, offer, python, settings, failure)
        passwords.hide(app.home)

        # 3. Ask before taking the place of a command that something else has installed.
        in_the_way = takeover.ask(app, after, options.force)
        if options.on_built:
            options.on_built(after)

        # 4. Repoint one link, and remove the builds that nothing needs now.
        launcher_copy.upgrade(app.home, launcher_copy.OWN_PACKAGE)
        pruned = []
        if options.switch or not before:
            lost = additions.packages(app.versions / before) if before and before != after else {}
            activation.activate(app, after, options, offer, python)
            offer = offer._replace(remarks=(*offer.remarks, *additions.warning(lost, offer.wheels)))
            if options.source or not options.version:
                news.note_newest(
                    app, None if options.version else offer.wheels.version, is_active=True
                )
            pruned = prune.prune(app, settings.updates.keep).removed

        # 5. Leave what later launches look at: notices, the next check, and the commands.
        if not options.automatic:
            schedule.plan_next_check(app, settings)
        if options.switch and not options.automatic:
            news.leave(app, None)
        if offer.source.is_signed:
            news.record_yanked(app, offer.yanked)
        takeover.clear(app, in_the_way)
        stubs.sync(app)
        if app.name == MOORAGE:
            stubs.renew_all(app.home)

        what = decisions.SWITCHED if after == app.active else decisions.ADDED
        what = decisions.CURRENT if after == before else what
        return Outcome(what, app, before, offer, tuple(pruned), after)


def install(home: Home, request: Request, options: UpdateOptions) -> Outcome:
    """Find out which app `request` means, and update that."""
    options = options._replace(source=request.source, version=request.version)
    if request.source.kind == INDEX:
        app = App.named(home, request.source.location)
        return update(app, _for_a_name(app, request, options))
    # A wheel, a folder or a repository only says whose it is once it has been read.
    require_known_format(home)
    with cache.in_use_then_trimmed(home):
        source = decisions.source_to_use(options, {})
        likely = app_of(home, source)
        python = interpreter.choose(home, options.python, likely and likely.state().get("python"))
        python, offer = _on_a_fitting_python(home, likely, source, python, options)
        app = App.named(home, request.name or offer.wheels.app)
        return update(app, options, Resolved(source, python, offer))


def _for_a_name(app: App, request: Request, options: UpdateOptions) -> UpdateOptions:
    """The name of an app that is installed refers to its own source, and not to the index."""
    if "source" not in (state := app.state()):
        if app.name == MOORAGE:
            raise Failure(
                "Moorage is not looked up on an index, where the name may be a stranger's",
                "install it:  moorage setup --from PATH-OR-URL",
            )
        return options
    remembered, given = Source.from_state(state["source"]), request.source
    changed = remembered._replace(
        extras=given.extras or remembered.extras, range=given.range or remembered.range
    )
    options = options._replace(source=changed if changed != remembered else None)
    if not (request.version and app.active):
        return options
    # For the version that is active, anything more that is asked can only be meant to apply.
    is_active = parse_version(request.version) == parse_version(version_of(app.active))
    if is_active and (options.source or options.python or options.choices != NO_CHOICES):
        return options._replace(hold=history.is_held(state["history"]))
    return options._replace(switch=False)


def resolve_for(app: App, options: UpdateOptions, known: Resolved | None = None) -> Resolved:
    state = app.state()
    if not options.source and "source" not in state:
        app.require_managed()
        raise Failure(
            f"where {app.name} came from is not known",
            f"say it:  moorage update {app.name} --from SOURCE",
        )
    source = decisions.source_to_use(options, state)
    python = other_pythons.for_update(app, options.python)
    if known and (not app.active or options.python == known.python.path):
        python = known.python
    if known and known.python == python and source in (known.source, known.offer.source):
        offer = known.offer
    else:
        python, offer = _on_a_fitting_python(app.home, app, source, python, options)
    if options.choices.plugins != NO_CHANGES and _is_behind(app, options, offer):
        options = options._replace(version=version_of(app.active or ""))
        python, offer = _on_a_fitting_python(app.home, app, source, python, options)
    if offer.wheels.app != app.name:
        raise Failure(
            f"{offer.source} holds {offer.wheels.app}, not {app.name}",
            "to manage it as an app of its own, use moorage install",
        )
    return Resolved(source, python, offer)


def _is_behind(app: App, options: UpdateOptions, offer: Offer) -> bool:
    why = app.active and decisions.reason_to_stay(options, offer, app.active, False, app.state())
    return why == decisions.BEHIND


def _on_a_fitting_python(
    home: Home, app: App | None, source: Source, python: Interpreter, options: UpdateOptions
) -> tuple[Interpreter, Offer]:
    """A new app gets a Python that its newest version runs on. One that has a Python keeps it."""
    is_free = not options.python and not (app and app.active)
    offer = None
    try:
        offer = resolve(home, source, python, options.version, options.choices, app)
        needed = offer.python_needed
    except uv.UvFailure as failure:
        needed, unfit = held_back.python_needed(failure), failure
        if not needed:
            raise
    if needed and is_free and (other := _find_or_fetch(home, needed)):
        notice(f"Python {needed} is needed, so {other.path} is used")
        return other, resolve(home, source, other, options.version, options.choices, app)
    if offer:
        return python, offer
    command = ""
    if app and app.active and not options.source and options.choices == NO_CHOICES:
        version = f" --to {shlex.quote(options.version)}" if options.version else ""
        command = f"moorage update {app.name}{version}" if options.switch else ""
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


def _reason_to_stay(
    app: App, active: str, options: UpdateOptions, offer: Offer, python: Interpreter
) -> str:
    """Also keeps what holds whether or not anything is built: yanks, and a new channel or index."""
    if offer.source.is_signed:
        news.record_yanked(app, offer.yanked)
    is_same = active in builder.builds_of(app, offer.wheels, python)
    why = decisions.reason_to_stay(options, offer, active, is_same, state := app.state())
    is_changed = options.channel or options.choices != NO_CHOICES
    if why and not (is_changed or options.source or options.version or options.python):
        news.note_newest(app, offer.wheels.version, is_active=is_same or why == decisions.BEHIND)
    if why == decisions.BEHIND and is_changed and not options.check:
        app.save(state | {"source": offer.source.to_state(), **offer.to_remember})
    return why
