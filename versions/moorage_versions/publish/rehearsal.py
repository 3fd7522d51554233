"""Install a release and give it its trial before it is signed, as a user's machine would."""

from collections.abc import Mapping

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.base.settings import load_settings
from moorage_versions.build import builder
from moorage_versions.publish import targets
from moorage_versions.releases.documents import own_platform
from moorage_versions.sources import interpreter
from moorage_versions.sources.pylock import WheelList
from moorage_versions.store import cache
from moorage_versions.store.apps import App


def run(home: Home, lists: Mapping[str, WheelList]) -> list[str]:
    """Gives the targets that were tried: this platform's, on each Python that is installed."""
    ours, settings, tried = interpreter.choose(home, None), load_settings(home), []
    with cache.scratch(home) as folder:
        for target, wheels in lists.items():
            platform, version = targets.split(target)
            if platform != own_platform():
                continue
            if not (python := ours if version == ours.version else interpreter.find(home, version)):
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
            tried.append(target)
    return tried
