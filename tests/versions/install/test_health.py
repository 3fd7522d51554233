"""A version that starts and then fails does not stay."""

import json

import pytest

from support import advice
from support.machine import wait_for
from support.releases import check_now

pytestmark = pytest.mark.slow


class Service:
    """It is healthy unless a file says otherwise of the version that it was last started on."""

    def __init__(self, machine):
        self.machine, self.folder = machine, machine.root / "service"
        self.folder.mkdir()

    def configure(self, timeout=0.5, watch=0, health=""):
        at = f"cd {self.folder};"
        health = health or f"{at} echo . >>probes; ! cat $(tail -1 starts).bad"
        (self.machine.home / "config.toml").write_text(
            f"updates.keep = 0\n[apps.toy]\nhealth = {health!r}\n"
            f"after_switch = '{at} echo $MOORAGE_NEW_VERSION >>starts'\n"
            f"health_timeout = {timeout}\nhealth_watch = {watch}\n"
        )

    def spoil(self, version):
        (self.folder / f"{version}.bad").write_text("no database\n")

    def lines(self, name):
        return (self.folder / name).read_text().split() if (self.folder / name).exists() else []

    def watching(self, *arguments):
        """An update that has seen the service healthy twice."""
        self.configure(watch=300)
        seen, updating = len(self.lines("probes")), self.machine.start("moorage", *arguments)
        wait_for(lambda: len(self.lines("probes")) >= seen + 2)
        return updating


@pytest.fixture
def service(machine, toy, index):
    toy.wheel("1.0"), machine.moorage("install", "toy"), toy.wheel("2.0")
    (service := Service(machine)).configure()
    return service


def listed(machine):
    return json.loads(machine.moorage("list", "--json").stdout)[-1]


def test_a_healthy_update_stays_and_only_then_is_the_old_build_pruned(machine, toy, service):
    assert "2.0 stays active\nPruned 1.0-" in machine.moorage("update", "toy").stderr
    assert (toy.installed, service.lines("starts")) == (["2.0"], ["2.0"])
    assert not listed(machine)["unproven"]


def test_an_unhealthy_one_is_undone_and_not_taken_again_unless_asked(machine, toy, service):
    service.spoil("2.0")
    failed = machine.moorage("update", "toy", status=1)
    assert "toy 2.0 did not stay, and 1.0 is active again" in failed.stderr
    assert "| no database" in failed.stderr and "fails too" not in failed.stderr
    for words in "update toy", "update --all", "install toy":
        assert "failed its health check before" in machine.moorage(*words.split()).stdout
    check_now(machine, "toy", MOORAGE_UPDATES="auto")
    assert (toy.version(), service.lines("starts")) == ("1.0", ["2.0", "1.0"])
    failure = listed(machine)["last_failure"]
    assert (failure["step"], failure["version"]) == ("health", "2.0")

    (service.folder / "2.0.bad").unlink()
    advice.follow(machine, failed)
    assert toy.version() == "2.0" and listed(machine)["last_failure"] is None


def test_one_that_fails_late_is_undone_too_and_a_later_version_is_taken(machine, toy, service):
    updating = service.watching("update", "toy")
    assert listed(machine)["unproven"]
    toy.prune()
    service.spoil("2.0")
    assert "succeeded for" in updating.communicate()[1] and updating.returncode == 1
    assert toy.version() == "1.0"
    service.configure(), toy.wheel("3.0")
    machine.moorage("update", "--all")
    assert toy.version() == "3.0"


def test_an_automatic_update_is_undone_and_says_so(machine, toy, service):
    service.spoil("2.0")
    assert check_now(machine, "toy", MOORAGE_UPDATES="auto").returncode == 1
    assert toy.version() == "1.0"
    assert (machine.home / "apps/toy/news").read_text().startswith("toy 2.0 did not stay")


def test_a_health_command_that_hangs_fails_and_so_does_the_old_version(machine, toy, service):
    service.configure(health="sleep 100")
    said = machine.moorage("update", "toy", status=1).stderr
    assert "did not succeed within 0.5 s" in said and "1.0 fails too" in said
    assert "the health command of toy was stopped" in machine.moorage("doctor", status=1).stdout


@pytest.mark.parametrize("was_held", [False, True])
def test_the_hold_is_as_it_was_before(machine, service, was_held):
    service.spoil("2.0")
    if was_held:
        machine.moorage("use", "1.0", "--app", "toy")
    machine.moorage("update", "toy", *[] if was_held else ["--to", "2.0"], status=1)
    assert listed(machine)["held"] == was_held


def test_a_staged_version_is_watched_when_it_is_used(machine, toy, service):
    service.spoil("2.0")
    machine.moorage("install", "toy==2.0")
    machine.moorage("use", "2.0", "--app", "toy", status=1)
    assert toy.version() == "1.0"


@pytest.mark.parametrize("words", ["rollback toy", "use 1.0 --app toy", "update toy --to 1.0"])
def test_going_back_ends_the_watch_and_is_not_reversed(machine, toy, service, words):
    updating = service.watching("update", "toy")
    service.spoil("1.0")
    machine.moorage(*words.split())
    assert updating.wait() == 0
    assert not listed(machine)["unproven"]
    assert (toy.version(), service.lines("starts")) == ("1.0", ["2.0", "1.0"])


@pytest.mark.parametrize(("words", "status"), [("list", 0), ("update toy", 1), ("prune --all", 0)])
def test_an_update_that_is_killed_is_judged_by_the_next_command(
    machine, toy, service, words, status
):
    (updating := service.watching("update", "toy")).kill(), updating.wait()
    service.spoil("2.0")
    assert "toy 2.0 did not stay" in machine.moorage(*words.split(), status=status).stderr
    assert (toy.version(), service.lines("starts")) == ("1.0", ["2.0", "1.0"])


def test_or_by_the_next_launch(machine, toy, service):
    (updating := service.watching("update", "toy")).kill(), updating.wait()
    service.spoil("2.0")
    wait_for(lambda: toy.version() == "1.0")


def test_an_update_during_a_watch_goes_back_to_the_last_healthy_version(machine, toy, service):
    first = service.watching("update", "toy")
    service.spoil("3.0"), toy.wheel("3.0")
    machine.moorage("update", "toy", status=1)
    first.wait()
    assert toy.version() == "1.0"


@pytest.mark.parametrize("damaged", ["1.0", "2.0"])
def test_a_repair_of_either_build_does_not_prevent_the_verdict(machine, toy, service, damaged):
    updating = service.watching("update", "toy")
    build = next(machine.active("toy").parent.glob(f"{damaged}-*"))
    toy.file("toy/__init__.py", build).unlink()
    fixing = machine.start("moorage", "doctor", "--fix")
    wait_for(build.is_symlink)  # to its repair
    rows = json.loads(machine.moorage("versions", "toy", "--json").stdout)
    assert [row["version"] for row in rows if "the way back" in str(row["why"])] == ["1.0"]
    service.spoil("2.0")
    said = updating.communicate()[1] + fixing.communicate()[1]
    assert "toy 2.0 did not stay, and 1.0 is active again" in said
    assert "Traceback" not in said and "2.0 is active again" not in said
    assert (toy.version(), service.lines("starts")[-1]) == ("1.0", "1.0")
