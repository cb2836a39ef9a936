"""Every route of the application, tried with no token and with each role."""

import re

import pytest

from goalkeeper.team.access import ROLES
from goalkeeper.web import limits
from goalkeeper.web.app import ROUTES
from support.owner import FIX_DOUBLE, Owner, todo
from support.serving import serving

SECRET = "quince"
HOLDOUT = f"import calc\nprint('{SECRET} is looked at')\nassert calc.negate(21) == -21, '{SECRET}'\n"
IDS = {"goal": "g", "turn": "1", "version": "1", "other": "1", "gate": "ship", "todo": "a", "check": "holdout"}
OPEN = ("/healthz", "/readyz", "/sign-in", "/api/openapi.json", "/static/{name}")
CONTROL_CYCLE = ("claim", "renew", "progress", "release", "handover", "update", "spend-slot", "tend")
WIRE = {
    **dict.fromkeys(("welcome", "changes", "open-goals", "standings", "goals"), "viewer"),
    **dict.fromkeys(("look", "read", "recall", "download", "log", "tended"), "viewer"),
    "write": "agent",
    **dict.fromkeys(("upload", "hold", "show-log"), "worker"),
    **dict.fromkeys(("audit", "connect", "remember"), "owner"),
}


def least_role(route):
    """The policy, written apart from the routes. A write that is not named here is an owner's."""
    if route.path in OPEN:
        return None
    if route.path.startswith("/wire/"):
        return WIRE[route.path.rpartition("/")[2]]
    if route.method == "GET":
        return "owner" if route.path.endswith(("/api/tokens", "/new", "/revise")) else "viewer"
    if route.path in ("/sign-out", "/api/links"):
        return "viewer"
    return "agent" if route.path.rpartition("/")[2] in CONTROL_CYCLE else "owner"


GUARDED = [route for route in ROUTES if least_role(route)]


def start(owner, **keys):
    """One turn has run, and a gate is open."""
    gate = {"id": "ship", "question": "Ship?", "blocks": ["b"]}
    owner.start(FIX_DOUBLE, wall="off", todo=[todo("a"), todo("b")], gate=[gate], **keys)
    owner.run("--once", code=None)
    return owner.json("connect")["project_id"]


class World:
    def __init__(self, owner, server):
        self.owner, self.server = owner, server
        self.project = start(owner, objective="Make the pomegranate work.", check=[{"id": "no", "run": "false"}])
        self.other = Owner(owner.folder, "other")
        (owner.folder / "private").mkdir()
        (owner.folder / "private" / f"{SECRET}.py").write_text(HOLDOUT)
        hidden = {
            "id": "holdout",
            "run": f"PYTHONPATH=. python holdout/{SECRET}.py",
            "hidden": {"holdout": "../private"},
        }
        self.with_hidden = start(self.other, check=[hidden])

    def ask(self, client, route, project=None, **options):
        ids = IDS | {"project": project or self.project}
        path = re.sub(r"\{(\w+)[^}]*\}", lambda found: ids.get(found[1], "x"), route.path)
        return client.request(route.method, path, **options)

    def log(self):
        return self.owner("history", "--json").stdout


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    owner = Owner(tmp_path_factory.mktemp("world"))
    with pytest.MonkeyPatch.context() as patch, serving(owner.env) as server:
        patch.setattr(limits, "STRANGERS_RATE", 1000)
        yield World(owner, server)


@pytest.mark.parametrize("credential", ["none", "unknown", "expired", "revoked", "link", "cookie as token"])
def test_without_a_good_token_only_the_open_routes_answer(world, credential):
    server, before = world.server, world.log()
    if credential == "revoked":
        secret = server.token("owner", "leaver")
        world.owner("token", "revoke", "leaver")
    else:
        secret = {
            "none": None,
            "unknown": "gk_" + "0" * 48,
            "expired": server.token("owner", lasts_s=-1),
            "link": server.link().partition("code=")[2],
            "cookie as token": next(iter(server.client().get(server.link()).cookies.values())),
        }[credential]
    client, headers = server.client(), {"Authorization": f"Bearer {secret}"} if secret else {}

    for route in ROUTES:
        reply = world.ask(client, route, headers=headers)
        if least_role(route) or route.path == "/sign-in":
            assert (reply.status_code, reply.json()["error"]["code"]) == (401, "not_signed_in"), route
        else:
            assert reply.status_code in (200, 404), route
        assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert world.log() == before


def test_another_projects_token_learns_nothing_and_changes_nothing(world):
    outsider, before = world.server.client("owner", projects=(world.with_hidden,)), world.log()

    for route in GUARDED:
        reply = world.ask(outsider, route)
        if "{project}" in route.path:
            assert (reply.status_code, reply.json()["error"]["code"]) == (404, "unknown_id"), route
        else:
            assert world.project not in reply.text, route
        assert "pomegranate" not in reply.text, route
        assert str(world.owner.repo) not in reply.text, route
    for path in ("/api/goals", "/api/cost"):
        assert outsider.get(path, params={"project": world.project}).status_code == 404
    assert outsider.post("/api/tokens", json={"name": "wider", "role": "owner"}).status_code == 403
    assert world.log() == before


def test_hidden_checks_are_shown_to_owners_and_to_no_viewer_or_agent(world):
    def showing(role):
        client = world.server.client(role)
        routes = [route for route in GUARDED if route.method == "GET" or role != "owner"]
        return [route for route in routes if SECRET in world.ask(client, route, world.with_hidden).text]

    assert len(showing("owner")) >= 3
    assert showing("viewer") == showing("agent") == []
    refused = world.server.client("viewer").get(f"/api/projects/{world.with_hidden}/goals/g/history")
    assert "hidden checks" in refused.json()["error"]["message"]


def test_a_browsers_write_needs_the_csrf_token(world):
    browser, before = world.server.client(), world.log()
    browser.get(world.server.link())

    for route in (route for route in GUARDED if route.method != "GET"):
        for form in ({}, {"csrf": "é" * 64}):
            assert world.ask(browser, route, data=form).json()["error"]["code"] == "bad_csrf", route
    assert world.log() == before


def test_each_role_is_let_in_where_the_policy_says_and_nowhere_else(world):
    for role in ROLES:  # the owner comes last, and cancels the goal on the way
        client = world.server.client(role)
        for route in GUARDED:
            reply = world.ask(client, route)
            is_allowed = ROLES.index(role) >= ROLES.index(least_role(route))
            assert (reply.status_code == 403) != is_allowed, (role, route, reply.text)
            assert reply.status_code not in (401, 429), (role, route)
            assert reply.status_code < 500, (role, route, reply.text)
