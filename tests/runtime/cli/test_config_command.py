"""`moorage config`."""

import pytest

from support.conversations import configure


@pytest.mark.slow
def test_set_keeps_comments_and_get_reads_it_back(machine):
    configure(machine, "# mine\n[model]\nname = 'a'  # why\n")
    for key, value in [
        ("model.name", "4"),
        ('models."gpt-4.1".input_price', "2.5"),
        ('models."gpt-4.1".request.temperature', "0"),
        ("permissions.allow", "shell(git *)"),
        ("model.api_key", "made-up"),
    ]:
        machine.moorage("config", "set", key, value)
    text = (machine.home / "config.toml").read_text()
    assert "# mine" in text and "# why" in text
    assert machine.moorage("config", "get", "model.name").stdout == "4\n"
    everything = machine.moorage("config", "get").stdout.splitlines()
    assert {
        'models."gpt-4.1".input_price = 2.5',
        'models."gpt-4.1".request.temperature = 0',
        'permissions.allow = ["shell(git *)"]',
        'model.api_key = "(hidden)"',
        "updates.keep = 2",
    } <= set(everything)
    for key, value in ("permissions.mode", "yolo"), ("model.nmae", "x"), ("model.retries", "-1"):
        assert key in machine.moorage("config", "set", key, value, status=1).stderr
    assert (machine.home / "config.toml").read_text() == text


def test_edit_mends_a_file_that_does_not_parse(machine):
    configure(machine, "[model\n")
    assert "moorage config edit" in machine.moorage("-p", "x", status=1).stderr
    assert (
        "cannot read" in machine.moorage("config", "edit", env={"EDITOR": "true"}, status=1).stderr
    )
    machine.moorage("config", "edit", env={"EDITOR": "echo 'model.name = \"m\"' >"})
    assert machine.moorage("config", "get", "model.name").stdout == "m\n"
