import pytest

from support.serving import serving
from support.team import Team


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving({"GOALKEEPER_HOME": str(tmp_path_factory.mktemp("server"))}) as started:
        yield started


@pytest.fixture
def team(tmp_path, server):
    made = Team(tmp_path, server)
    yield made
    made.close()
