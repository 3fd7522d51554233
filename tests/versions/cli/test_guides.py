"""The guides' commands work, word for word and in their order."""

import re

import pytest

from support import advice, command_reference, toy
from support.servers import Files
from support.wheels import CHECKOUT


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.S)


@pytest.mark.registry
def test_the_guide_to_updates(machine):
    machine.install_moorage("1.0")
    said = machine.run("sh", "-ec", "".join(blocks("updates.md"))).stdout
    for line in "Updated black 26.10.1 ->", "Rolled back", 'black = "26.10.1"', "Uninstalled":
        assert line in said


@pytest.mark.registry
def test_the_guide_for_teams(machine):
    said = advice.paste(machine, "set -e\n" + "".join(blocks("teams.md"))).stdout
    assert "pylock.moorage-black.toml locks this build" in said


@pytest.mark.registry
@pytest.mark.system
def test_the_publishers_guide(machine, mirror):
    machine.install_moorage("1.0")
    mirror.offer("3.12"), mirror.offer("3.12", ("darwin", "aarch64", "none"))
    machine.env |= mirror.env
    for version in "1.0", "1.1":
        toy.wheel(machine.work / "dist", version, name="shop")
    with Files(machine.root / "served") as server:
        places = {"REPO": server.folder, "URL": server.url}
        said = machine.run("sh", "-ec", "".join(blocks("publishing.md")[1:]), env=places).stdout
    for line in "Installed shop 1.0", "Updated shop 1.0 -> 1.1", "Downgraded shop 1.1 -> 1.0":
        assert line in said


def test_the_reference_is_current():
    path, text = command_reference.page()
    assert path.read_text() == text, "run scripts/reference"


def test_each_link_between_pages_leads_somewhere():
    for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            headings = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in anchors, f"{page.name} links to {name}#{anchor}"
