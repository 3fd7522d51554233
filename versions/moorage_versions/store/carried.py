"""A Moorage that came with an app, from that app's release repository."""

from moorage_versions.base.home import Home
from moorage_versions.base.names import CORE, MOORAGE
from moorage_versions.store import records
from moorage_versions.store.apps import App


def package(home: Home) -> str | None:
    """Whether the active Moorage is the core or the whole, by the name of its package."""
    if not (moorage := App(home, MOORAGE)).active:
        return None
    return CORE if CORE in records.packages_listed(moorage.path / "current") else MOORAGE


def came_with_an_app(home: Home) -> bool:
    return bool(App(home, MOORAGE).state_if_readable().get("source", {}).get("installer"))


def carriers(home: Home) -> list[App]:
    """The installed apps whose repositories it follows."""
    return [
        app
        for app in (App.all(home) if came_with_an_app(home) else ())
        if app.name != MOORAGE and app.state_if_readable().get("source", {}).get("fingerprint")
    ]
