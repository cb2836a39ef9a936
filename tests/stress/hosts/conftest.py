import pytest

from support.host_harness import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
