"""Versions of Moorage whose code differs, so that behaviour shows which one ran."""

import functools

from support import wheels
from support.model_server import Reply

# The search tool runs a file of its version in a child interpreter, so its answer proves that
# the version is still whole on disk.
WHICH = ("search", {"pattern": "absent", "glob": "no such file"})


def edits(version, checkout=wheels.CHECKOUT):
    changes = {
        "You are Moorage,": f"You are edition {version} of Moorage,",
        "[Nothing matches.]": f"code {version}",
    }
    return {module_with(old, checkout): (old, new) for old, new in changes.items()}


@functools.cache
def module_with(text, checkout=wheels.CHECKOUT):
    """The path in the wheel of the one module that holds this text. It differs by release."""
    modules = checkout.glob("*/moorage_*/**/*.py")
    [found] = (module for module in modules if text.encode() in module.read_bytes())
    return "/".join(found.relative_to(checkout).parts[1:])


def install(machine, version):
    machine.install_moorage(version, edits(version))


def update(machine, version, more=None):
    """Update, and prune all that nothing holds."""
    wheel = wheels.moorage(machine.root / "wheels", version, edits(version) | (more or {}))
    machine.moorage("update", "--from", wheel)
    prune(machine)


def prune(machine):
    machine.moorage("prune", "--keep", 0)


def tell_which(request):
    """A model that has its version show itself. A prompt `after COMMAND` runs that first."""
    first = request.prompt.partition("after ")[2]
    calls = [("shell", {"command": first})] * bool(first) + [WHICH]
    if len(request.results) < len(calls):
        return Reply(calls=[calls[len(request.results)]])
    return Reply(f"{request.prompt.split()[0]} ran {request.results[-1].strip()}")
