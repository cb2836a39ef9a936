import os
import signal
from pathlib import Path

import psutil
import pytest

from support.owner import Owner, need_wall


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # `make test &` would pass on an ignored one to each child


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a process or a timer, so one worker for each core leaves them idle."""
    return min(2 * psutil.cpu_count(), 8)


@pytest.fixture
def owner(tmp_path):
    made = Owner(tmp_path)
    yield made
    made.close()


@pytest.fixture(scope="session")
def postgres():
    """One server for each test process. A test that stops it starts it again."""
    from support.postgres import Postgres  # the driver is slow to import

    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["required", "off"])
def wall(request):
    """A goal file's `wall`, for tests that must hold with it and without."""
    if request.param == "required":
        need_wall()
    return request.param


@pytest.fixture
def toolchain_env():
    """What rustup's cargo needs to find its toolchain under a throwaway HOME."""
    return {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
