"""The tour of the settings."""

import functools
import json

import tomlkit

# For the settings whose reference gives neither a default nor choices.
SAMPLES = {
    "apps.NAME.trial": ["--help"],
    "model.name": "some-model",
    "model.base_url": "http://127.0.0.1:1/v1",
    "model.api_key": "some-key",
    "model.api_key_env": "SOME_KEY",
    "models.NAME.input_price": 1.5,
    "models.NAME.cached_price": 0.5,
    "models.NAME.cache_write_price": 2.5,
    "models.NAME.output_price": 7.5,
    "models.NAME.max_tokens": 1000,
    "models.NAME.context_window": 100_000,
    "models.NAME.request": {"temperature": 0},
    "permissions.allow": ["shell(git *)"],
    "telegram.token": "123:some-token",
    "telegram.users": [11],
}
SECRET = {"model.api_key", "telegram.token"}


def configure(tour):
    """Each setting has its default, and takes each of its choices or else a sample."""
    settings = tour.reference.settings
    defaults = tour.json("config get")
    for key, setting in settings.items():
        assert setting.default is None or _value(defaults, key) == setting.default, key

    for turn in range(max(len(setting.choices) for setting in settings.values())):
        values = {key: _sample(key, setting, turn) for key, setting in settings.items()}
        _write(tour, values)
        in_force = tour.json("config get")
        for key, value in values.items():
            assert _value(in_force, key) == ("(hidden)" if key in SECRET else value), key

    _write(tour, {"models.priced.input_price": 1, "models.priced.output_price": 2})
    tour.run("config set", "model.retries", 1)
    assert json.loads(tour.run("config get", "model.retries")) == 1


def _sample(key, setting, turn):
    if setting.choices:
        return setting.choices[turn % len(setting.choices)]
    if setting.default is not None:
        return setting.default * 2
    assert key in SAMPLES, f"the tour needs a sample of the setting {key}"
    return SAMPLES[key]


def _write(tour, values):
    document = {}
    for key, value in values.items():
        *tables, last = _parts(key)
        table = functools.reduce(lambda inner, name: inner.setdefault(name, {}), tables, document)
        table[last] = value
    (tour.machine.work / "edited.toml").write_text(tomlkit.dumps(document))
    tour.run("config edit", env={"EDITOR": "cp edited.toml"})


def _parts(key):
    return key.replace("NAME", "some-name").split(".")


def _value(table, key):
    return functools.reduce(lambda inner, part: (inner or {}).get(part), _parts(key), table)
