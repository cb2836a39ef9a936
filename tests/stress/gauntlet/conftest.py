import os

import pytest

from stress.gauntlet.toolchains import Toolchains
from stress.gauntlet.trial import Trial
from support.owner import Owner, need_wall


@pytest.fixture(params=os.environ.get("GAUNTLET_WALLS", "required").split())
def wall(request):
    """With the wall only, unless `make gauntlet` asks for both."""
    if request.param == "required":
        need_wall()
    return request.param


@pytest.fixture(scope="session")
def toolchains(tmp_path_factory):
    return Toolchains(tmp_path_factory.mktemp("toolchains"))


@pytest.fixture
def fresh(tmp_path, toolchains):
    """Makes trials, each with its own owner, home and store."""
    owners = []

    def make(project, hidden=False):
        folder = tmp_path / str(len(owners))
        folder.mkdir()
        owners.append(Owner(folder))
        return Trial(owners[-1], project, toolchains, hidden)

    yield make
    for owner in owners:
        (owner.outbox / "stop").touch()  # a cheat's background loop watches for this
        owner.close()
