"""A pytest plugin: which tests the quick run and Windows leave out, and that CI skips none.

On Windows, the tests are those in `tests/windows` and those that are marked `everywhere`.
"""

import os

import pytest

from support import places, system

IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")
# A test that uses one of these, directly or through another fixture, needs no `system` mark.
SYSTEM_FIXTURES = {"browser", "git", "llama", "newer_python", "ollama"}
NOT_QUICK = {"registry", "slow", "system"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help=f"leave out {sorted(NOT_QUICK)}")
    parser.addoption("--share", metavar="FOLDER", help="with the other runs that name it")
    parser.addoption("--unmarked", action="store_true", help="on Windows, try every test")


def pytest_ignore_collect(collection_path, config):
    """Other files may import what this system lacks."""
    if collection_path.name == "windows" and not places.IS_WINDOWS:
        return True
    if places.IS_WINDOWS and collection_path.match("test_*.py") and not config.option.unmarked:
        is_own = collection_path.parent.name == "windows"
        return not (is_own or b"mark.everywhere" in collection_path.read_bytes()) or None
    return None


def pytest_configure(config):
    system.is_quick_run = config.option.quick


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        if SYSTEM_FIXTURES.intersection(item.fixturenames):
            item.add_marker("system")
    wishes = [_is_quick] * config.option.quick
    wishes += [_suits_windows] * (places.IS_WINDOWS and not config.option.unmarked)
    for is_wanted in wishes:
        config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
        items[:] = filter(is_wanted, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    """Whichever run is free claims the next test. The longest come first."""
    if not (folder := session.config.option.share) or session.testsfailed:
        return None
    folder = session.config.rootpath / folder  # since each test changes the working folder
    items = sorted(session.items, key=lambda item: not item.get_closest_marker("registry"))
    for number, item in enumerate(items):
        try:
            (folder / str(number)).mkdir()
        except FileExistsError:
            continue
        # Which test comes next is not known, so only the session's fixtures are kept.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=session)
    return True


def _suits_windows(item):
    return item.path.parent.name == "windows" or item.get_closest_marker("everywhere")


def _is_quick(item):
    return NOT_QUICK.isdisjoint(mark.name for mark in item.iter_markers())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI may skip nothing. {report.longrepr[2]}"
    return report
