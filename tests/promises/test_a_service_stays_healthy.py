"""The guide to servers works, word for word, with a real systemd and gunicorn."""

import json

import pytest

from support import shop
from support.machine import wait_for
from support.releases import make_due

pytestmark = [pytest.mark.system, pytest.mark.registry]


def update_by_the_timer(machine, status):
    machine.run("systemctl", "--user", "start", "moorage-update", status=status)


def test_a_service_takes_a_good_update_and_gives_up_a_bad_one(machine):
    with shop.served(machine) as port:
        machine.moorage("config", "set", "apps.shop.health_watch", 1)
        shop.release(machine, "2.0")
        with shop.load(port) as answers:
            update_by_the_timer(machine, 0)
        assert set(answers) == {"200 1.0", "200 2.0"}

        machine.moorage("config", "set", "apps.shop.health_watch", 60)
        shop.release(machine, "3.0", lasts=5)
        with shop.load(port) as answers:
            update_by_the_timer(machine, 1)
        assert set(answers) - {"500 3.0"} == {"200 2.0", "200 3.0"}
        update_by_the_timer(machine, 0)
        assert shop.answer(port) == "200 2.0"
        assert (machine.user / "backups").read_text() == "1.0\n2.0\n"

        said = machine.run("sh", "-ec", shop.section("Monitoring")).stdout
        listed = json.JSONDecoder().raw_decode(said)[0][-1]
        assert (listed["last_failure"]["step"], listed["old_processes"]) == ("health", [])
        assert '"status": "unhealthy"' in said


def test_an_update_that_its_own_restart_kills_is_judged_all_the_same(machine):
    """The service starts the update, so systemd takes it for a part of the service."""
    with shop.served(machine) as port:
        unit = machine.user / ".config/systemd/user/shop.service"
        unit.write_text(unit.read_text().replace("UPDATES=off", "UPDATES=auto"))
        shop.release(machine, "2.0", lasts=8)
        make_due(machine, "shop")
        machine.run("sh", "-ec", "systemctl --user daemon-reload; systemctl --user restart shop")
        wait_for(lambda: shop.answer(port).endswith("2.0"))
        wait_for(lambda: shop.answer(port) == "200 1.0")
        assert machine.active("shop").name.startswith("1.0-")
