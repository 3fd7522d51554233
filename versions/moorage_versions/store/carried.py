"""A Moorage that came with an app, from that app's release repository."""

from moorage_versions.base.home import Home
from moorage_versions.base.names import CORE, MOORAGE
from moorage_versions.store import records
from moorage_versions.store.apps import App


def package(home: Home) -> str | None:
    """Whether the active Moorage is the core or the whole, by the name of its package."""
    if not (moorage := App(home, MOORAGE)).active:
        return None
    return CORE if CORE in records.packages_listed(moorage.active_path) else MOORAGE


def is_a_carried_core(home: Home) -> bool:
    source = App(home, MOORAGE).state_if_readable().get("source", {})
    return bool(source.get("installer")) and package(home) == CORE


def carriers(home: Home) -> list[App]:
    """The installed apps whose repositories the core follows."""
    return [
        app
        for app in (App.all(home) if is_a_carried_core(home) else ())
        if app.name != MOORAGE and app.state_if_readable().get("source", {}).get("fingerprint")
    ]
