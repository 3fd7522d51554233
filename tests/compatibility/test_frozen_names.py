"""The names by which one version reaches into another, as docs/store-format.md lists them."""

import os
from typing import NamedTuple

import pytest

from support import editions, released
from support.conversations import Peer, sessions
from support.machine import wait_for
from support.releases import make_due
from support.toy import Toy

pytestmark = [pytest.mark.registry, pytest.mark.system, pytest.mark.slow]


class Home:
    """The latest release installed itself here, and then updated itself to the checkout."""

    def __init__(self, machine, release, checkout):
        self.machine, self.toy = machine, Toy(machine)
        release.install_itself(machine)
        self.toy.install("1.0")
        self.first_toy = machine.active("toy").name
        self.builds = {release: machine.active()}
        self.old_launcher = (machine.home / "launcher.py").read_bytes()
        self.update = machine.moorage("update", "--from", checkout.wheel)
        self.builds[checkout] = machine.active()
        machine.moorage("list")

    def use(self, code):
        if self.machine.active() != self.builds[code]:
            self.machine.moorage("use", code.version)

    def says(self, *arguments, **options):
        return self.machine.moorage(*arguments, **options).stdout.strip()


class Roles(NamedTuple):
    caller: released.Code
    called: released.Code


@pytest.fixture(scope="module")
def home(neighbours, tmp_path_factory):
    root = tmp_path_factory.mktemp("frozen")
    with released.machine_with_model(root, editions.tell_which) as (machine, _):
        yield Home(machine, *neighbours)


@pytest.fixture(params=["release calls checkout", "checkout calls release"])
def roles(request, home, neighbours):
    """Something of one version's is started or pinned, with the other version active."""
    caller, called = neighbours if request.param.startswith("release") else reversed(neighbours)
    home.use(called)
    return Roles(caller, called)


def test_the_home_takes_the_launcher_of_the_checkout(home, neighbours):
    release, checkout = neighbours
    if released.launcher_files(checkout.tree) != released.launcher_files(release.tree):
        assert checkout.launcher_revision > release.launcher_revision, "raise LAUNCHER_REVISION"
    assert "warning" not in home.update.stderr
    header = b"# Moorage launcher, revision %d" % checkout.launcher_revision
    assert (home.machine.home / "launcher.py").read_bytes().startswith(header)
    folder = home.machine.home / f"launcher_r{checkout.launcher_revision}"
    copied = {path.name for path in folder.iterdir()} - {"__pycache__"}
    assert copied == released.launcher_files(checkout.tree).keys() - {"py.typed"}


def test_the_release_reads_which_store_format_the_checkout_can_change(home, neighbours):
    _, checkout = neighbours
    number = released.launcher_constant(checkout.tree, "STORE_FORMAT")
    assert f"\nstore-format {number}\n" in (home.builds[checkout] / "manifest").read_text()


def test_either_starts_and_the_versions_can_be_managed_whichever_is_active(home, roles):
    assert home.says("--version") == f"moorage {roles.called.version}"
    assert home.says(f"+{roles.caller.version}", "--version") == f"moorage {roles.caller.version}"
    assert home.toy.version("+1.0") == "1.0"
    assert "Nothing is wrong" in home.says("doctor")


def test_a_launcher_hands_over_to_the_one_that_has_just_replaced_it(home, roles):
    """To change interpreters it starts `launcher.py` again, with `--chosen`."""
    path, python = str(home.machine.home / "launcher.py"), home.builds[roles.called] / "bin/python"
    code = f"__file__ = {path!r}; exec({home.old_launcher!r})"
    words = ["moorage", "moorage", f"+{roles.caller.version}", "--version"]
    done = home.machine.run(python, "-I", "-c", code, *words)
    assert done.stdout == f"moorage {roles.caller.version}\n"


def test_a_build_that_the_release_made_calls_on_the_new_launcher(home, roles):
    """By `import moorage`, from its command and from a child interpreter."""
    (home.machine.work / "session").touch()
    code = "import moorage; moorage.pin('session'); moorage.resume('session'); print(moorage.app)"
    child = f"subprocess.run([sys.executable, '-c', {code!r}], check=True)"
    for each in code, child:
        assert home.toy.run(each, "+" + home.first_toy).stdout == "toy\n"


def test_a_pinned_session_is_passed_on_unless_the_launcher_gives_a_reason(home, roles):
    """By `--resume=ID`, and by `reason` in `sys._moorage_launch`."""
    pinned, active = roles.caller.version, roles.called.version
    home.says(f"+{pinned}", "--pin", "-p", "first")
    assert home.says("-r", "-p", "passed") == f"passed ran code {pinned}"
    assert home.says(f"+{active}", "-r", "-p", "chosen") == f"chosen ran code {active}"


def test_an_agent_is_given_the_lease_that_the_launcher_took(home, roles):
    agent = home.says("--bg", "-p", "job")
    home.says("agents", "wait", agent)
    assert f"job ran code {roles.called.version}" in home.says("agents", "logs", agent)


def test_a_version_that_fails_late_has_the_launcher_go_back(home, roles):
    """By `cannot_start` in `sys._moorage_launch`."""
    member = editions.module_with("You are Moorage,", roles.called.tree)
    [module] = home.builds[roles.called].glob(f"lib/*/site-packages/{member}")
    mode = module.parent.stat().st_mode
    module.parent.chmod(0o700)
    aside = module.rename(module.with_suffix(".aside"))
    try:
        failed = home.machine.moorage("--no-session", "-p", "hello", status=None)
    finally:
        aside.rename(module)
        module.parent.chmod(mode)
    assert "cannot start" in failed.stderr
    assert home.machine.active() == home.builds[roles.caller]


def test_a_server_starts_a_conversation_on_the_other_version(home, roles):
    """By `--conversation PROFILE`."""
    home.use(roles.caller)
    peer = Peer.on_stdio(home.machine, "--profile", "other")
    assert peer.call("initialize")["version"] == roles.caller.version
    home.use(roles.called)
    session = peer.call("session.create")["session"]
    peer.call("session.prompt", session=session, text="relayed")
    peer.next_event("end")
    peer.close()
    row = sessions(home.machine, "--profile", "other")[0]
    assert (row["id"], row["state"], row["version"]) == (session, "done", roles.called.version)


def test_a_launcher_has_the_updates_checked_whichever_is_active(home, roles):
    """By `update --scheduled APP`."""
    before = home.machine.active("toy")
    home.toy.wheel("1.0", files={"toy/changed.txt": os.urandom(8).hex()})
    make_due(home.machine, "toy")
    home.toy.version(env={"MOORAGE_UPDATES": "auto"})
    log = home.machine.home / "apps/toy/update.log"
    wait_for(lambda: home.machine.active("toy") != before or "rror" in text_of(log), 120)
    assert home.machine.active("toy") != before, text_of(log)
    home.says("update", "toy")  # waits for the updater's lock


def test_the_repair_script_mends_the_home_whichever_is_active(home, roles):
    """By `--trial`, then `doctor --fix`."""
    (home.machine.bin / "toy").unlink()
    home.machine.run("sh", home.machine.home / "repair.sh")
    assert home.toy.version() == "1.0"


def text_of(path):
    return path.read_text() if path.exists() else ""
