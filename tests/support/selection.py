"""A pytest plugin: which tests the quick run leaves out, and that CI skips none."""

import os

import pytest

from support import system

IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")
# A test that uses one of these, directly or through another fixture, needs no `system` mark.
SYSTEM_FIXTURES = {"browser", "git", "llama", "newer_python", "ollama"}
NOT_QUICK = {"registry", "slow", "system"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help=f"leave out {sorted(NOT_QUICK)}")


def pytest_configure(config):
    system.is_quick_run = config.option.quick


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        if SYSTEM_FIXTURES.intersection(item.fixturenames):
            item.add_marker("system")
    if config.option.quick:
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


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
