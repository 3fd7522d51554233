"""From a source to an exact list of wheels."""

from concurrent.futures import ThreadPoolExecutor

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from moorage_launcher.pin_file import normalize
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice
from moorage_versions.sources import interpreter, local_wheel, uv
from moorage_versions.sources import pylock as locks
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Lock, Offer
from moorage_versions.sources.spec import INDEX, KINDS, WHEEL, Request, Source


def resolve(home: Home, source: Source, python: Interpreter, version: str | None = None) -> Offer:
    """The newest that the source has, or `version`."""
    if source.kind not in KINDS:
        raise Failure(f"a source of the kind {source.kind} needs a newer Moorage", "update Moorage")
    wanted = parse_version(version) if version else None
    if source.is_signed:
        from moorage_versions.sources import signed as client

        return client.offer(home, source, python, wanted)
    name, requirement = _requirement(home, source, python, wanted)
    if source.kind != INDEX or wanted or not source.range:
        return Offer(_compile(home, python, name, source, requirement), source)
    with ThreadPoolExecutor() as pool:
        unlimited = pool.submit(_compile, home, python, name, source, name, "--no-deps")
        lock = _compile(home, python, name, source, requirement)
    if unlimited.exception() or Version(unlimited.result().version) <= Version(lock.version):
        return Offer(lock, source)
    remark = (
        f"{name} {unlimited.result().version} is held back by the range {source.range}; "
        f"lift it with:  moorage update {name} --from {name}"
    )
    return Offer(lock, source, (remark,))


def for_targets(home: Home, request: Request, targets: dict[str, list[str]]) -> dict[str, Lock]:
    """Wheels only, for other machines. Each target comes with uv's options for it."""
    if request.source.is_signed:
        raise Failure(f"{request.source} is published already", "to mirror it, copy its folder")
    python = interpreter.choose(home, None)
    wanted = parse_version(request.version) if request.version else None
    name, requirement = _requirement(home, request.source, python, wanted)
    found = {}
    for target, options in targets.items():
        other = python._replace(version=target.rpartition("-")[2])
        options = ["--only-binary=:all:", *options]
        found[target] = _compile(home, other, name, request.source, requirement, *options)
    return found


def parse_version(text: str) -> Version:
    try:
        if len(text) <= 100:
            return Version(text.strip().removeprefix("=="))
    except InvalidVersion:
        pass
    raise Failure(f"{text[:100]!r} is not a version", "give one like 1.4.0")


def _requirement(
    home: Home, source: Source, python: Interpreter, wanted: Version | None
) -> tuple[str, str]:
    """The app's name, and what to ask uv for."""
    extras = f"[{','.join(source.extras)}]" * bool(source.extras)
    if source.kind == INDEX:
        name, limit = normalize(source.location), f"=={wanted}" if wanted else source.range
        notice(f"Resolving {name}{limit}")
        return name, name + extras + limit
    if source.kind == WHEEL and "://" in source.location:
        url = source.location
    else:
        url = local_wheel.fetch(home, source, python, str(wanted) if wanted else None).as_uri()
    try:
        name, found, *_ = parse_wheel_filename(locks.filename({"url": url}))
    except InvalidWheelFilename:
        raise Failure(
            f"{source} does not have a wheel's name",
            "give it back the name that it was built with, like app-1.0-py3-none-any.whl",
        ) from None
    if wanted and wanted != found:
        raise Failure(
            f"{source} holds {name} {found}, not {wanted}",
            f"add it from where it is:  moorage install --no-switch PATH-OR-URL-OF-{wanted}",
        )
    notice(f"Resolving {name} {found}")
    return name, f"{name}{extras} @ {url}"


def _compile(
    home: Home, python: Interpreter, name: str, source: Source, requirement: str, *options: str
) -> Lock:
    # Without the refresh, a cached index page could say "up to date" by mistake.
    arguments = ["pip", "compile", "-", "--format=pylock.toml", "--refresh"]
    arguments += ["--no-header", "--no-sources", "--python", python.path, *options]
    doing = f"resolve {requirement if source.kind == INDEX else source}"
    printed = uv.run(home, f"{doing} for Python {python.version}", *arguments, input=requirement)
    return locks.from_uv(printed, name, source.extras)
