"""The switch that ends an update, and what the app then remembers."""

import json

from moorage_launcher import history
from moorage_versions.base.home import MOORAGE
from moorage_versions.build import contents
from moorage_versions.install import launcher_copy
from moorage_versions.install.decisions import UpdateOptions
from moorage_versions.sources import plugins
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer
from moorage_versions.store.apps import App


def activate(
    app: App, build: str, options: UpdateOptions, offer: Offer, python: Interpreter
) -> None:
    """Switch to a build that has just passed its trial. The caller holds the app's lock."""
    state = app.state()
    known = json.dumps(state)
    state.get("rejected", {}).pop(offer.wheels.digest, None)
    state |= {"source": offer.source.to_state(), "python": python.path, **offer.to_remember}
    if offer.wheels.plugins or "plugins" in state:
        state["plugins"] = plugins.to_data(offer.wheels.plugins)
        state["plugins-since"] = app.builds()[build].get("created", "")
    if build != app.active or history.is_held(state["history"]) != options.hold:
        reason = "use" if options.hold else "update" if app.active else "install"
        app.switch(state, build, "automatic" if options.automatic else reason)
    elif json.dumps(state) != known:
        app.save(state)
    if app.name == MOORAGE:
        package = contents.site_packages(app.versions / build) / "moorage_launcher"
        launcher_copy.upgrade(app.home, package)
    launcher_copy.ensure_compiled(app.home, python)
