"""Repeat Moorage's choice of a build, for as long as all that it rested on is unchanged.

An answer's file has the choice on its first line, and then those facts. The app's builds and its
link are not among them: Moorage takes the whole `answers/` folder away before it changes either.
"""

import os

from . import MAX_PIN_BYTES, Refusal, lock_beside, pin_files, system


def recall_or_ask(app: str, plus: str, words: "tuple[str, ...]") -> "tuple[str, str]":
    request = [plus] if plus else [os.environ.get("MOORAGE_VERSION", ""), *pin_files()]
    number = int.from_bytes(os.fsencode("\0".join(request)), "big") % (2**61 - 31)
    path, facts = f"{app}/answers/{number:x}", _facts(app, request)
    try:
        with open(path, "rb", 0) as file:
            choice, _, rested_on = file.read().partition(b"\n")
        build, reason, used, *_ = *os.fsdecode(choice).split(" "), "", ""
        if rested_on == facts and os.access(f"{app}/versions/{build}/manifest", os.F_OK):
            if used and system.is_ours(app):
                _touch(f"{app}/used/{used}")
            return build, reason
    except OSError:
        pass

    import contextlib

    from .asking import ask, installers, repair_advice

    # Made before asking. If the folder is taken away meanwhile, this goes with it.
    draft = f"{path}-{os.urandom(6).hex()}"
    with contextlib.suppress(OSError):
        if system.is_ours(app):
            open(draft, "xb").close()
    try:
        if not (answer := ask(app, "choose", plus, *words if plus else ())):
            advice = repair_advice(app) if installers(app) else "install Moorage again"
            raise Refusal(
                f"only Moorage can tell which version {next(filter(None, request))} means, and it "
                f"does not answer\n  {advice}\n  or give +current as the first argument"
            )
        with contextlib.suppress(OSError):
            with open(draft, "r+b") as output:
                line = f"{answer['build']} {answer['reason']} {answer.get('used', '')}\n"
                output.write(line.encode() + facts)
            if _facts(app, request) == facts and not answer.get("ask_again"):
                os.replace(draft, path)
        return answer["build"], answer["reason"]
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)


def _touch(record: str) -> None:
    """Its time is that of the pin's last use."""
    try:  # noqa: SIM105 - importing contextlib would take longer than the rest of a launch
        os.utime(record)
    except OSError:
        pass


def _facts(app: str, request: "list[str]") -> bytes:
    facts: list[object] = [request]
    for pin_file in request[1:]:
        try:
            if os.path.isfile(pin_file):  # a pipe would never open
                with open(pin_file, "rb", 0) as file:
                    facts.append(file.read(MAX_PIN_BYTES + 1))
            lock = os.stat(lock_beside(pin_file, os.path.basename(app)))
            facts.append((lock.st_ino, lock.st_size, lock.st_mtime_ns, lock.st_ctime_ns))
        except OSError as error:
            facts.append(error.errno)
    return ascii(facts).encode()
