"""A pytest plugin: where the scratch machines are.

They are in memory if the system has room there. Each build flushes its whole file system, so on a
disk every test would wait for what the others wrote. To choose the place yourself, set TMPDIR.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.snapshots import Snapshots

MEMORY = "/dev/shm"
ROOM = 2 << 30  # for each core, since each runs a test


def pytest_configure():
    if place() == MEMORY:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


def place():
    return MEMORY if "TMPDIR" not in os.environ and _memory_will_do() else tempfile.gettempdir()


def _memory_will_do():
    return (
        hasattr(os, "statvfs")
        and os.access(MEMORY, os.W_OK)
        and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC
        and shutil.disk_usage(MEMORY).free > ROOM * os.cpu_count()
    )


@pytest.fixture
def scratch_folder(request, tmp_path):
    """The same path for each test, as snapshots need. A failed test's moves to its `tmp_path`."""
    if request.node.get_closest_marker("on_disk"):
        with tempfile.TemporaryDirectory(prefix="moorage-test-") as folder:
            yield Path(folder)
    else:
        (folder := tmp_path.with_name("scratch")).mkdir()
        yield folder
        folder.rename(tmp_path / "scratch")


@pytest.fixture(scope="session")
def snapshots(tmp_path_factory):
    return Snapshots(tmp_path_factory.mktemp("snapshots"))


@pytest.fixture(scope="session")
def shared_folder(request, tmp_path_factory):
    """The same for all the workers of one run, and new for each run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if hasattr(request.config, "workerinput") else own
