import pytest

from support.serving import serving


@pytest.fixture
def server(owner):
    with serving(owner.env) as started:
        yield started
