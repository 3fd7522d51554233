"""Install a release and give it its trial before it is signed, as a user's machine would."""

from packaging.specifiers import SpecifierSet

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.base.settings import load_settings
from moorage_versions.build import builder
from moorage_versions.publish.draft import Draft
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.targets import Target
from moorage_versions.releases.documents import own_platform
from moorage_versions.sources import interpreter, shipped_python
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.store import cache
from moorage_versions.store.apps import App


def run(repository: Folder, new: Draft) -> list[str]:
    """Gives the targets that were tried: this platform's, on each Python that is at hand."""
    home, tried = repository.home, []
    settings = load_settings(home)
    with cache.scratch(home) as folder:
        for target, wheels in new.lists.values():
            if not (python := _python_for(repository, Home(folder), target, new)):
                continue
            app = App.named(Home(folder), wheels.app)
            try:
                with cache.in_use(app.home), app.lock():
                    builder.build(
                        builder.Recipe(app, wheels, python, settings, {}, {}, needs_proof=True)
                    )
            except Failure as failure:
                what = f"{app.name} {wheels.version} failed its trial start"
                is_of_a_trial = failure.kind in (Kind.BROKEN, Kind.IN_DOUBT)
                why = f"{what}: {failure.cause}" if is_of_a_trial else failure.what
                raise Failure(
                    f"nothing was published, since on {target} {why}", *failure.advice
                ) from None
            tried.append(str(target))
    return tried


def _python_for(
    repository: Folder, scratch: Home, target: Target, new: Draft
) -> Interpreter | None:
    if target.platform != own_platform():
        return None
    if (shipped := new.shipped.get(target.platform)) and shipped.python.version == target.python:
        return shipped_python.install(scratch, shipped.python, shipped.file(repository))
    ours, fitting = interpreter.choose(repository.home, None), f"~={target.release}"
    return (
        ours
        if ours.release in SpecifierSet(fitting)
        else interpreter.find(repository.home, fitting)
    )
