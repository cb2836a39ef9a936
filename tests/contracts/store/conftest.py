from contextlib import closing

import pytest

from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from support.stores import with_one_turn


@pytest.fixture
def database_url(postgres):
    from goalkeeper.store.postgres import pool

    yield postgres.new_database()
    pool.close_all()


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request):
    """A test of one kind alone has its own fixture of this name."""
    return request.getfixturevalue("database_url") if request.param == "postgres" else None


@pytest.fixture
def home(tmp_path, store_url):
    """A store with a goal that has had one turn."""
    return with_one_turn(Home(tmp_path / "state", store_url))


@pytest.fixture
def store(home):
    with closing(open_store(home)) as opened:
        yield opened
