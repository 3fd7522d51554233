"""Which model, server and API to use. No I/O."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from moorage_runtime.base import system
from moorage_runtime.profile import command
from moorage_runtime.records import Model
from moorage_runtime.settings import ModelSettings, Options
from moorage_versions.base.messages import Failure

VENDORS = {
    "openai": "https://api.openai.com/v1",
    "responses": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
}


class NoModel(Failure):
    def __init__(self, profile: str | None) -> None:
        super().__init__(
            "no model is set",
            f"for Anthropic:         {system.to_set('ANTHROPIC_API_KEY', 'KEY')}",
            f"for OpenAI:            {system.to_set('OPENAI_API_KEY', 'KEY')}",
            f"or save either key:    {command('config set model.api_key KEY', profile)}",
            f"a server of your own:  {command('config set model.base_url URL', profile)}",
            f"then name the model:   {command('config set model.name NAME', profile)}",
            "or, for one run, add --model NAME and, for a server of your own, --base-url URL",
        )


def choose(
    options: Options,
    recorded: Model | None,
    config: ModelSettings,
    env: Mapping[str, str],
    profile: str | None = None,
) -> Model:
    """Flags come first, then the session's own model, then variables, then config."""
    if recorded:
        name, api, url = recorded.name, recorded.api, options.base_url or recorded.base_url
        if options.api and not options.base_url and url == VENDORS.get(api):
            url = vendor_url(options.api, env)
        return _checked(options.model or name, options.api or api, url, profile)
    if not (chosen := options.model or env.get("MOORAGE_MODEL") or config.name):
        raise NoModel(profile)
    server = options.base_url or env.get("MOORAGE_BASE_URL") or config.base_url
    api = options.api or env.get("MOORAGE_API") or config.api or likely_api(chosen, server, env)
    return _checked(chosen, api, server or vendor_url(api, env), profile)


def change(
    model: Model, name: str | None, url: str | None, api: str | None, env: Mapping[str, str]
) -> Model:
    """A name alone stays on the same server, unless that is one vendor's and the name another's."""
    name, vendors = name or model.name, {origin(address) for address in VENDORS.values()}
    on_vendors = origin(model.base_url) in vendors
    if url:
        likely = on_vendors or origin(url) in vendors
        return _checked(
            name, api or (likely_api(name, url, env) if likely else model.api), url, None
        )
    wanted = api or likely_api(name, None, env)
    if on_vendors and vendor_of(wanted) != vendor_of(model.api):
        return _checked(name, wanted, vendor_url(wanted, env), None)
    return _checked(name, api or model.api, model.base_url, None)


def is_same_model(one: Model | None, other: Model) -> bool:
    return one is not None and Model(one.name, one.api, one.base_url, seq=other.seq) == other


def vendor_url(api: str, env: Mapping[str, str]) -> str:
    return env.get(f"{vendor_of(api).upper()}_BASE_URL") or VENDORS.get(api, "")


def vendor_of(api: str) -> str:
    return "anthropic" if api == "anthropic" else "openai"


def likely_api(name: str, url: str | None, env: Mapping[str, str]) -> str:
    if origin(url) == origin(VENDORS["anthropic"]) if url else name.startswith("claude"):
        return "anthropic"
    # Several of OpenAI's models take tools only there.
    is_openai = origin(url or vendor_url("openai", env)) == origin(VENDORS["openai"])
    return "responses" if is_openai else "openai"


def origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url.strip())
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    known = parts.scheme in ("http", "https")
    return (parts.scheme, parts.hostname, port) if known and parts.hostname else None


def _checked(name: str, api: str, url: str, profile: str | None) -> Model:
    if api not in VENDORS:
        raise Failure(
            f"{api!r} is not an API that this version speaks", f"use one of {', '.join(VENDORS)}"
        )
    if any(mark in re.sub(r"\?api-version=[\w.-]+\s*$", "", url) for mark in "@?#"):
        raise Failure(
            "a base URL is saved with the session, so it cannot hold a password, "
            "or any query but api-version",
            "take that out of the URL, and set the key by itself:  "
            + command("config set model.api_key KEY", profile),
        )
    if not (origin(url) and url.strip().isprintable()):
        raise Failure(f"{url!r} is not a server's URL", "write it like http://localhost:8080/v1")
    if not name.isprintable():
        raise Failure(f"{name!r} is not a model's name")
    return Model(name.strip(), api, url.strip().rstrip("/"))
