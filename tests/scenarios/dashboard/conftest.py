import pytest

from support.browser import chromium, watched_page
from support.owner import SOLVE, by_todo, say, todo
from support.serving import serving


@pytest.fixture
def server(owner):
    with serving(owner.env) as started:
        yield started


@pytest.fixture
def client(server):
    return server.client("owner")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def gated(owner):
    """The path of a goal whose first todo is done, and whose second waits at the gate `ship`."""
    owner.start(
        otherwise=by_todo(build=f"{SOLVE}; {say('complete', summary='Both work.')}"),
        wall="off",
        todo=[todo("build", checks=["tests"]), todo("announce", after=["build"])],
        gate=[{"id": "ship", "question": "Ship it?", "blocks": ["announce"]}],
    )
    owner.run(code=3)
    return f"/p/{owner.json('connect')['project_id']}/g"
