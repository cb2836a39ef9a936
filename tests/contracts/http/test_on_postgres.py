"""Two servers on one PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from goalkeeper.store.postgres import pool
from goalkeeper.web import monitoring
from support.owner import wait_for
from support.serving import serving, spawned


@pytest.fixture
def servers(owner, postgres):
    owner.env["GOALKEEPER_STORE"] = postgres.new_database()
    owner.start(check=[], wall="off")
    with serving(owner.env) as near, spawned(owner, env={"GOALKEEPER_HOME": str(owner.folder / "far")}) as far:
        yield near, far
    pool.close_all()


def test_keys_links_waits_and_revocations_hold_across_servers_and_a_restart(owner, postgres, servers, monkeypatch):
    goal = f"/api/projects/{owner.json('connect')['project_id']}/goals/g"
    ada, code = {"Authorization": f"Bearer {servers[0].token('owner', 'ada')}"}, servers[0].link().partition("=")[2]
    near, far = clients = [server.client() for server in servers]
    seen = len(far.get(f"{goal}/history", headers=ada).json())

    def add(client):
        return client.post(f"{goal}/todos", json={"title": "Once"}, headers=ada | {"Idempotency-Key": "k"}).json()["id"]

    with ThreadPoolExecutor(9) as threads:
        waiting = threads.submit(far.get, f"{goal}/history?after={seen}&wait_s=60", headers=ada)
        assert len(set(threads.map(add, clients * 4))) == 1
        assert waiting.result(timeout=45).json()[0]["actor"] == "owner:ada"
        sign_ins = threads.map(lambda client: client.get(f"/sign-in?code={code}").status_code, clients * 4)
        assert sorted(sign_ins) == [303] + [401] * 7

    monkeypatch.setattr(monitoring, "READY_WITHIN_S", 0.2)
    postgres.stop()
    try:
        assert [near.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    finally:
        postgres.start()
    wait_for(lambda: near.get("/readyz").is_success)
    assert far.get(goal, headers=ada).status_code == 200
    near.post("/api/tokens/ada/revoke", headers=ada)
    assert far.get(goal, headers=ada).status_code == 401
