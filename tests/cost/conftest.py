import pytest

from hosts.harness import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
