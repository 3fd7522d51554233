"""Take one program over. Its commands work at every instant, as theirs or as ours.

While both copies exist, `adopting` in state.json says so, and running it again finishes the job.
"""

import contextlib
import hashlib
import os
import subprocess
from pathlib import Path

from moorage_versions.adopt import receipts
from moorage_versions.adopt.environments import Contents
from moorage_versions.adopt.receipts import PIPX, UV, Copy
from moorage_versions.base import system
from moorage_versions.base.files import remove, replace_file
from moorage_versions.base.home import Home, uv_binary
from moorage_versions.base.messages import Failure, notice, quoted
from moorage_versions.base.names import MOORAGE
from moorage_versions.base.settings import load_settings
from moorage_versions.build import contents
from moorage_versions.install import command_files, resolving, stubs, uninstall
from moorage_versions.install.building import build
from moorage_versions.install.committing import commit
from moorage_versions.install.decisions import Goal, Resolved, Switch
from moorage_versions.sources.plugins import PluginChanges
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import Choices
from moorage_versions.sources.spec import INDEX
from moorage_versions.store import cache, handing_on, kept, processes
from moorage_versions.store.apps import App


def candidates(home: Home) -> list[Copy]:
    """Also those whose adoption was cut short. pipx comes last, since it removes the others."""
    noted = filter(None, (app.state_if_readable().get("adopting") for app in App.all(home)))
    begun = [Copy(each["tool"], Path(each["environment"])) for each in noted]
    found = dict.fromkeys([*begun, *receipts.copies()])
    return sorted(found, key=lambda copy: (copy.name == PIPX, copy.name, not _has_commands(copy)))


def is_begun(home: Home, copy: Copy) -> bool:
    app = App.named(home, copy.name)
    noted = app.state().get("adopting", {}).get("environment")
    return bool(app.active) and noted == str(copy.environment)


def require_free(home: Home, copy: Copy) -> None:
    """Raises with the reason to leave it alone."""
    if copy.name == MOORAGE:
        raise Failure("Moorage takes its own place in another way", "do that:  moorage setup")
    if App.named(home, copy.name).active and not is_begun(home, copy):
        raise Failure(f"Moorage has its own {copy.name} already, and {copy.tool}'s copy is another")
    if copy.tool == PIPX and not system.find_program(PIPX):
        raise Failure("pipx is not on PATH, so it could not remove its copy")
    _require_idle(copy)


def adopt(home: Home, found: Contents) -> str:
    """Gives the build."""
    app, settings = App.named(home, found.copy.name), load_settings(home)
    with cache.in_use_then_trimmed(home), app.lock():
        require_free(home, found.copy)
        new, resolved = build(app, _the_same(app, found), settings)
        theirs = (path for path in found.receipt.commands if _leads_into(path, found.copy))
        links = {str(p): command_files.link_into(p, found.copy.environment) for p in theirs}
        begun = {
            "tool": found.copy.tool,
            "environment": str(found.copy.environment),
            "links": links,
            "files": _digest_of_names(found.copy),
        }
        offer = resolved.offer._replace(
            to_remember={**resolved.offer.to_remember, "adopting": begun}
        )
        handing_on.copy(app, found.copy.environment, new)
        commit(app, new, resolved._replace(offer=offer), settings, Switch.YES)
    return finish(home, found.copy)


def finish(home: Home, copy: Copy) -> str:
    """Put our commands in the place of theirs, and have the other tool remove its copy."""
    app = App.named(home, copy.name)
    with app.lock():
        begun = app.state()["adopting"]
        links = {Path(path): target for path, target in begun["links"].items()}
        receipt = copy.receipt.read_bytes() if copy.receipt.exists() else b""
        try:
            _require_idle(copy)
            if theirs := [path for path in links if _leads_into(path, copy)]:
                handing_on.copy(app, copy.environment, str(app.active))  # it may have run since
            stubs.sync(app, replacing=_in_our_folder(app, theirs))
            _require_idle(copy)  # nothing more can start there by its name now
            kept.rescue_foreign(app, copy.environment, copy.tool)
            _have_it_removed(home, copy)
        except (Failure, OSError) as error:
            if _digest_of_names(copy) != begun.get("files"):
                raise  # Their copy may have lost anything, so the commands stay ours.
            failure = error
        else:
            state = app.state()
            del state["adopting"]
            app.save(state)
            stubs.renew(app)  # their manual pages have gone with their copy
            return str(app.active)
        replace_file(copy.receipt, receipt)
        for path, target in links.items():
            command_files.restore_link(path, target)
    with contextlib.suppress(Failure):  # ours has been started since, and the next try finishes
        uninstall.uninstall(app, unasked=True, also_in=[copy.environment])
    raise failure


def _the_same(app: App, found: Contents) -> Resolved:
    source, versions = found.source, {name: p.version for name, p in found.packages.items()}
    python, revision = found.python(app.home), found.own.origin.get("vcs_info", {}).get("commit_id")
    goal = Goal(source, found.own.version, python=python.path)
    if revision:
        goal = goal._replace(source=source._replace(ref=revision), version=None)

    def ask(changes: PluginChanges) -> Offer:
        date = found.receipt.exclude_newer or None
        choices = Choices(found.receipt.indexes, changes, date, preferred=versions)
        return resolving.resolve(app, goal._replace(choices=choices)).offer

    offer = ask(PluginChanges(found.plugins))
    if unlisted := found.beyond(offer.wheels):
        notice(f"note: {app.name} also has {', '.join(map(str, unlisted))}, which it keeps")
        offer = ask(PluginChanges((*found.plugins, *unlisted)))
    for package in offer.wheels.packages:
        name, version = package["name"], package.get("version")
        if version and versions.get(name, version) != version:
            notice(f"note: {name} {versions[name]} is not to be had, so it gets {version}")
    code = contents.code_of(found.copy.environment, app.name) if source.kind == INDEX else None
    offer = offer._replace(wheels=offer.wheels._replace(expected_code=code))
    return Resolved(source, python, offer._replace(source=source) if revision else offer)


def _have_it_removed(home: Home, copy: Copy) -> None:
    if not copy.environment.exists():
        return
    if copy.tool == UV:
        _disown_our_commands(home, copy)
        command = [uv_binary(), "tool", "uninstall", "--no-config", copy.environment.name]
        folder = {"UV_TOOL_DIR": str(copy.environment.parent)}
    else:
        command = [system.find_program(PIPX) or PIPX, "uninstall", copy.environment.name]
        folder = {"PIPX_HOME": str(copy.environment.parents[1])}
    done = subprocess.run(
        command,
        env=os.environ | folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if not copy.receipt.exists():  # what a removal that was cut short has left
        remove(copy.environment)
    if copy.environment.exists():
        raise Failure(
            f"{copy.tool} did not remove its copy",
            *quoted(done.stderr),
            f"mend that, then:  {system.join(['moorage', 'adopt', copy.name])}",
        )


def _disown_our_commands(home: Home, copy: Copy) -> None:
    """uv deletes each path in its receipt, whoever has written it since."""
    import tomlkit

    with contextlib.suppress(FileNotFoundError):
        document = tomlkit.parse(copy.receipt.read_text("utf-8-sig")).unwrap()
        entries = document["tool"].get("entrypoints", [])
        document["tool"]["entrypoints"] = [
            entry for entry in entries if _leads_into(Path(entry["install-path"]), copy)
        ]
        replace_file(copy.receipt, tomlkit.dumps(document).encode())


def _in_our_folder(app: App, paths: list[Path]) -> list[Path]:
    """Spelled as our folder is, which may be reached through a link."""
    folder = stubs.bin_folder(app, app.state())
    return [folder / path.name for path in paths if path.parent.resolve() == folder.resolve()]


def _leads_into(path: Path, copy: Copy) -> bool:
    return bool(command_files.link_into(path, copy.environment))


def _has_commands(copy: Copy) -> bool:
    """Of two copies of one program, the one that its commands start is taken."""
    with contextlib.suppress(Failure, OSError):
        return any(_leads_into(path, copy) for path in receipts.read(copy).commands)
    return False


def _digest_of_names(copy: Copy) -> str:
    """Of all its files, since no RECORD lists the interpreter. Bytecode comes and goes."""
    paths = (path for path in copy.environment.rglob("*") if "__pycache__" not in path.parts)
    return hashlib.sha256(b"\0".join(sorted(map(bytes, paths)))).hexdigest()


def _require_idle(copy: Copy) -> None:
    name = copy.environment.name
    if running := processes.holders(copy.environment.parent, [name])[name]:
        raise Failure(
            f"it is running from {copy.tool}'s copy: {processes.describe(running)}",
            f"let that end, then:  moorage adopt {copy.name}",
        )
