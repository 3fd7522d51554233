"""The key and the headers for a server. Each has one server, fixed by where it was set. No I/O."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from moorage_runtime.base import system
from moorage_runtime.models.quirks import AZURE
from moorage_runtime.models.selection import VENDORS, likely_api, origin, vendor_of, vendor_url
from moorage_runtime.profile import command
from moorage_runtime.records import Model
from moorage_runtime.settings import ModelSettings, Options
from moorage_versions.base.messages import Failure

_HEADER_VARIABLES = {
    "OPENAI_ORG_ID": ("openai", "openai-organization", "{}"),
    "OPENAI_PROJECT_ID": ("openai", "openai-project", "{}"),
    "ANTHROPIC_AUTH_TOKEN": ("anthropic", "authorization", "Bearer {}"),
}


class Credentials(NamedTuple):
    key: str | None = None
    headers: Mapping[str, str] = {}
    advice: Sequence[str] = ()  # For when the server refuses them.


def for_model(
    model: Model,
    options: Options,
    config: ModelSettings,
    env: Mapping[str, str],
    profile: str | None = None,
) -> Credentials:
    key, headers = key_for(model, options, config, env), _headers_for(model, config, env)
    if key and re.search(AZURE, model.base_url):
        headers.setdefault("api-key", key)
    set_key = command("config set model.api_key KEY", profile)
    if variables := [name for name, value in env.items() if key and value.strip() == key]:
        restart = "correct it, and start moorage or `moorage serve` again"
        return Credentials(key, headers, [f"the key is that of {variables[0]}: {restart}"])
    if key or "authorization" in headers:
        return Credentials(key, headers, [f"correct the key:  {set_key}"] * bool(key))
    advice = [f"no key was sent, since none is set for {model.base_url}"]
    if not _is_for(model, _config_url(model, config)):
        address = f"config set model.base_url {system.quote(model.base_url)}"
        advice.append(f"name the server:  {command(address, profile)}")
    advice.append(f"set its key:  {set_key}")
    return Credentials(None, headers, advice)


def key_for(
    model: Model, options: Options, config: ModelSettings, env: Mapping[str, str]
) -> str | None:
    vendors = sorted(["openai", "anthropic"], key=lambda vendor: vendor != vendor_of(model.api))
    own_url = env.get("MOORAGE_BASE_URL") or config.base_url or options.base_url
    keys = [
        (env.get("MOORAGE_API_KEY"), own_url),
        *((env.get(f"{name.upper()}_API_KEY"), vendor_url(name, env)) for name in vendors),
        (env.get("AZURE_OPENAI_API_KEY"), env.get("AZURE_OPENAI_ENDPOINT")),
        (config.api_key or env.get(config.api_key_env or ""), _config_url(model, config)),
    ]
    for key, url in keys:
        if key and _is_for(model, url):
            if not _fits_a_header(key):
                raise Failure(f"the key for {model.base_url} holds characters that no key has")
            return key.strip()
    return None


def _headers_for(model: Model, config: ModelSettings, env: Mapping[str, str]) -> dict[str, str]:
    given = [
        (name, form.format(env[variable].strip()))
        for variable, (vendor, name, form) in _HEADER_VARIABLES.items()
        if env.get(variable) and _is_for(model, vendor_url(vendor, env))
    ]
    for vendor in "openai", "anthropic":
        if _is_for(model, vendor_url(vendor, env)):
            lines = env.get(f"{vendor.upper()}_CUSTOM_HEADERS", "").splitlines()
            given += [line.partition(":")[::2] for line in lines if ":" in line]
    if _is_for(model, _config_url(model, config)):
        given += config.headers.items()
    for name, value in given:
        if not (re.fullmatch(r"[\w.-]+", name.strip(), re.ASCII) and _fits_a_header(value)):
            raise Failure(f"the header {name[:40]!r} holds characters that no header has")
    return {name.strip().lower(): value.strip() for name, value in given}


def _config_url(model: Model, config: ModelSettings) -> str:
    return config.base_url or VENDORS[config.api or likely_api(config.name or model.name, None, {})]


def _is_for(model: Model, url: str | None) -> bool:
    return bool(url and origin(url) == origin(model.base_url))


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.strip().isprintable()
