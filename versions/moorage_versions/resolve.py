"""From a source to an exact list of wheels."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from moorage_launcher.pin_file import normalize
from moorage_versions import local_wheel, locks, uv
from moorage_versions.home import Home
from moorage_versions.interpreter import Interpreter
from moorage_versions.locks import Lock
from moorage_versions.messages import Failure, notice
from moorage_versions.sources import INDEX, KINDS, WHEEL, Source


class Offer(NamedTuple):
    lock: Lock
    remarks: tuple[str, ...] = ()


def resolve(home: Home, source: Source, python: Interpreter, version: str | None = None) -> Offer:
    """The newest that the source has, or `version`."""
    if source.kind not in KINDS:
        raise Failure(f"a source of the kind {source.kind} needs a newer Moorage", "update Moorage")
    wanted = parse_version(version) if version else None
    extras = f"[{','.join(source.extras)}]"
    if source.kind == INDEX:
        return _from_index(home, source, python, extras, wanted)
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
    return Offer(_compile(home, python, name, source, f"{name}{extras} @ {url}"))


def parse_version(text: str) -> Version:
    try:
        if len(text) <= 100:
            return Version(text.strip().removeprefix("=="))
    except InvalidVersion:
        pass
    raise Failure(f"{text[:100]!r} is not a version", "give one like 1.4.0")


def _from_index(
    home: Home, source: Source, python: Interpreter, extras: str, wanted: Version | None
) -> Offer:
    name = normalize(source.location)
    limit = f"=={wanted}" if wanted else source.range
    notice(f"Resolving {name}{limit}")
    if wanted or not limit:
        return Offer(_compile(home, python, name, source, name + extras + limit))
    with ThreadPoolExecutor() as pool:
        unlimited = pool.submit(_compile, home, python, name, source, name, "--no-deps")
        lock = _compile(home, python, name, source, name + extras + limit)
    if unlimited.exception() or Version(unlimited.result().version) <= Version(lock.version):
        return Offer(lock)
    remark = (
        f"{name} {unlimited.result().version} is held back by the range {limit}; "
        f"lift it with:  moorage update {name} --from {name}"
    )
    return Offer(lock, (remark,))


def _compile(
    home: Home, python: Interpreter, name: str, source: Source, requirement: str, *options: str
) -> Lock:
    # Without the refresh, a cached index page could say "up to date" by mistake.
    arguments = ["pip", "compile", "-", "--format=pylock.toml", "--refresh"]
    arguments += ["--no-header", "--no-sources", "--python", python.path, *options]
    doing = f"resolve {requirement.replace('[]', '') if source.kind == INDEX else source}"
    printed = uv.run(home, f"{doing} for Python {python.version}", *arguments, input=requirement)
    return locks.from_uv(printed, name, source.extras)
