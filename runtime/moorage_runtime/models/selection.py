"""Which model and server to use, and which key belongs to that server. No I/O."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from moorage_runtime.records import Model
from moorage_runtime.settings import ModelSettings, Options
from moorage_versions.base.messages import Failure

VENDORS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


class NoModel(Failure):
    def __init__(self) -> None:
        super().__init__(
            "no model is set",
            "Anthropic or OpenAI:  export ANTHROPIC_API_KEY=… or OPENAI_API_KEY=…",
            "a server of your own: moorage config set model.base_url http://localhost:8080/v1",
            "then name the model:  moorage config set model.name NAME",
            "or for one run:       moorage --model NAME [--base-url URL] [--api anthropic]",
        )


def choose(
    options: Options, recorded: Model | None, config: ModelSettings, env: Mapping[str, str]
) -> Model:
    """Flags come first, then the session's own model, then variables, then config."""
    if recorded:
        name, api, url = recorded.name, recorded.api, options.base_url or recorded.base_url
        if options.api and not options.base_url and url == VENDORS.get(api):
            url = _vendor_url(options.api, env)
        return _checked(options.model or name, options.api or api, url)
    if not (chosen := options.model or env.get("MOORAGE_MODEL") or config.name):
        raise NoModel
    server = options.base_url or env.get("MOORAGE_BASE_URL") or config.base_url
    api = options.api or env.get("MOORAGE_API") or config.api or _likely_api(chosen, server)
    return _checked(chosen, api, server or _vendor_url(api, env))


def key_for(
    model: Model, options: Options, config: ModelSettings, env: Mapping[str, str]
) -> str | None:
    """Each key has one server, fixed by where the key was set. No other server gets it."""
    config_api = config.api or _likely_api(config.name or model.name, config.base_url)
    config_url = config.base_url or VENDORS[config_api]
    own_url = env.get("MOORAGE_BASE_URL") or config.base_url or options.base_url
    keys = [
        (env.get("MOORAGE_API_KEY"), own_url),
        *((env.get(f"{api.upper()}_API_KEY"), _vendor_url(api, env)) for api in _own_first(model)),
        (config.api_key or env.get(config.api_key_env or ""), config_url),
    ]
    for key, url in keys:
        if key and url and _origin(url) == _origin(model.base_url):
            if not (key.isascii() and key.strip().isprintable()):
                raise Failure(f"the key for {model.base_url} holds characters that no key has")
            return key.strip()
    return None


def same(one: Model | None, other: Model) -> bool:
    return one is not None and Model(one.name, one.api, one.base_url, seq=other.seq) == other


def _own_first(model: Model) -> list[str]:
    return sorted(VENDORS, key=lambda api: api != model.api)


def _vendor_url(api: str, env: Mapping[str, str]) -> str:
    return env.get(f"{api.upper()}_BASE_URL") or VENDORS.get(api, "")


def _likely_api(name: str, url: str | None) -> str:
    anthropic = _origin(url) == _origin(VENDORS["anthropic"]) if url else name.startswith("claude")
    return "anthropic" if anthropic else "openai"


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url.strip())
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    known = parts.scheme in ("http", "https")
    return (parts.scheme, parts.hostname, port) if known and parts.hostname else None


def _checked(name: str, api: str, url: str) -> Model:
    if api not in VENDORS:
        raise Failure(f"{api!r} is not an API that this version speaks", "use openai or anthropic")
    if any(mark in url for mark in "@?#"):
        raise Failure(
            "a base URL is saved with the session, so it cannot hold a password or a query",
            "set the key by itself:  moorage config set model.api_key KEY",
        )
    if not (_origin(url) and url.strip().isprintable()):
        raise Failure(f"{url!r} is not a server's URL", "write it like http://localhost:8080/v1")
    if not name.isprintable():
        raise Failure(f"{name!r} is not a model's name")
    return Model(name.strip(), api, url.strip().rstrip("/"))
