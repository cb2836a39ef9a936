import pytest

from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.github.address import parse_repository
from goalkeeper.providers.github.provider import GitHub
from support.github import StandIn


@pytest.fixture
def hub(tmp_path):
    with StandIn(tmp_path / "hub") as made:
        yield made


@pytest.fixture
def repo(hub):
    made = hub.repo()
    made.push("main", {"calc.py": "one\n"})
    return made


@pytest.fixture
def at(repo):
    return parse_repository(repo.clone_url)


@pytest.fixture
def github(hub, tmp_path):
    return GitHub(Surroundings(tmp_path, {"PATH": str(tmp_path), **hub.env}, lambda: hub.now()))
