import pytest

from support.statistics_project import Statistics


@pytest.fixture
def stats(owner):
    return Statistics(owner)
