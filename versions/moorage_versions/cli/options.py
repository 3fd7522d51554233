"""Options that several commands share, and their shell completion."""

from typing import Annotated

import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall
from moorage_versions.base.names import MOORAGE, version_of
from moorage_versions.store.apps import App


def app_names(incomplete: str) -> list[str]:
    return [app.name for app in App.all(Home.locate()) if app.name.startswith(incomplete)]


def complete_version(ctx: typer.Context, incomplete: str) -> list[str]:
    app = App.named(Home.locate(), ctx.params.get("app_option") or MOORAGE)
    return sorted({version_of(build) for build in app.builds() if build.startswith(incomplete)})


AppOption = Annotated[
    str | None,
    typer.Option(
        "--app", metavar="NAME", help="The app. [default: moorage]", autocompletion=app_names
    ),
]
AppArgument = Annotated[
    str | None,
    typer.Argument(metavar="[APP]", help="The same as --app.", autocompletion=app_names),
]
AppArguments = Annotated[
    list[str] | None, typer.Argument(metavar="[APP]...", autocompletion=app_names)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON array.")]


def one_app(*names: str | None) -> App:
    return chosen_apps(False, *names)[0]


def chosen_apps(everything: bool, *names: str | None) -> list[App]:
    given = {name for name in names if name is not None}
    if len(given) + everything > 1:
        raise WrongCall("name one app" + ", or give --all" * everything)
    home = Home.locate()
    if everything:
        return [app for app in App.all(home) if app.is_managed]
    return [App.managed(home, given.pop() if given else MOORAGE)]
