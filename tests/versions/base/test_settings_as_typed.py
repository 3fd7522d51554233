"""Settings as people type them are understood, and a bad one never blocks the way back."""

import json

import pytest

from support import advice, toy
from support.releases import check_now


def configure(machine, text):
    (machine.home / "config.toml").write_text(text)


@pytest.mark.slow
def test_a_mode_in_capitals_is_understood_by_the_commands_and_by_doctor(machine, toy):
    toy.install("1.0", "2.0")
    configure(machine, '[updates]\nmode = "Notify"\n[permissions]\nmode = "STRICT"')
    assert machine.moorage("rollback", "toy").stderr == ""
    assert toy.version() == "1.0"
    assert machine.moorage("doctor").stderr == ""
    assert "are set to notify" in check_now(machine, "toy").stderr
    machine.moorage("config", "set", "updates.mode", "Auto")
    assert 'mode = "auto"' in (machine.home / "config.toml").read_text()


@pytest.mark.parametrize("spelling", ["my_app", "My-App", '"my.app"', "my.app"])
def test_an_apps_table_applies_in_any_spelling_of_its_name(machine, spelling):
    wheel = toy.wheel(machine.root / "wheels", "1.0", name="my-app", at_start="1 / 0")
    machine.home.mkdir()
    configure(machine, f'[apps.{spelling}]\ntrial = "Import"\nupdates = "Off"\n')
    assert "warning" not in machine.moorage("install", wheel).stderr
    assert "are set to off" in check_now(machine, "my-app").stderr

    machine.moorage("config", "set", "apps.my-app.updates", "auto")
    assert machine.moorage("config", "get", "apps.MY_APP.updates").stdout == "auto\n"
    assert (machine.home / "config.toml").read_text().count("updates") == 1


BAD = {
    '[updates]\nmode = "sometimes"': "updates.mode",
    "updates = 3": "updates",
    "[updates\n": "line 1",
    "\udcff": "UTF-8",
    '[apps.a_b]\nupdates = "off"\n[apps.a-b]\nupdates = "auto"': "apps.a-b.updates is set twice",
}


@pytest.mark.slow
def test_doctor_reports_what_an_update_refuses_and_the_way_back_stays_open(machine, toy):
    toy.install("1.0", "2.0")
    for text, cause in BAD.items():
        (machine.home / "config.toml").write_bytes(text.encode(errors="surrogateescape"))
        refusal = machine.moorage("update", "toy", status=1).stderr
        assert cause in refusal
        assert f"error: {machine.moorage('doctor', status=1).stdout}" == refusal
        assert cause in machine.moorage("rollback", "toy").stderr
        assert toy.version() == "1.0"
        machine.moorage("use", "2.0", "--app", "toy")

    toy.file("toy/lazy.py").unlink()
    assert "Rebuilt toy" in machine.moorage("doctor", "--fix", status=1).stderr
    assert "* 2.0" in machine.moorage("versions", "toy").stdout
    advice.follow(machine, refusal, "config edit", env={"EDITOR": "truncate -s 0"})
    machine.moorage("doctor")


@pytest.mark.slow
def test_the_sound_settings_still_apply_to_a_rollback(machine, toy):
    machine.moorage("config", "set", "apps.toy.trial", "import")
    toy.install("1.0", "2.0", at_start="1 / 0")
    configure(machine, '[updates]\nkeep = -1\n[apps.toy]\ntrial = "import"')
    assert "Rolled back" in machine.moorage("rollback", "toy").stdout


@pytest.mark.parametrize("setting", ['apps.toy.trial = ["raise"]', "updates.trial_timeout = 1e-6"])
def test_a_trial_setting_that_the_old_version_fails_does_not_block_a_rollback(
    machine, toy, setting
):
    toy.install("1.0", "2.0")
    configure(machine, setting)
    machine.moorage("rollback", "toy")
    assert toy.version() == "1.0"


def test_doctor_reads_the_agents_settings_and_those_of_profiles(machine):
    (profile := machine.home / "profiles/work").mkdir(parents=True)
    (profile / "config.toml").write_text("model.retries = -1")
    configure(machine, 'permissions.mode = "never"')
    found = json.loads(machine.moorage("doctor", "--json", status=1).stdout)
    assert [finding["check"] for finding in found] == ["settings", "settings"]
    for finding in found:
        advice.follow(machine, finding["problem"], "config edit", env={"EDITOR": "truncate -s 0"})
    machine.moorage("doctor")
