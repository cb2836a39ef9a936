"""Health, and figures for Prometheus."""

from prometheus_client.parser import text_string_to_metric_families

from support.owner import FINISH_TODO, todo, use


def figures(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_the_figures_follow_the_goals_and_the_requests(owner, server):
    gate = {"id": "ship", "question": "Ship?", "blocks": ["b"]}
    plan = [todo("a"), todo("b", after=["a"])]
    owner.start(f"{use(input=100, usd=0.25)}; {FINISH_TODO}", wall="off", check=[], todo=plan, gate=[gate])
    owner.run(code=3)
    project, client = owner.json("connect")["project_id"], server.client("viewer")
    missed = ("goalkeeper_requests_total", "GET", "/api/projects/{project}/lessons", "404")
    before = figures(client).get(missed, 0)
    client.get("/api/projects/guess/lessons")

    found = figures(client)

    assert (found["goalkeeper_goals", project, "needs_owner"], found["goalkeeper_goals", project, "active"]) == (1, 0)
    names = ("gates_open", "leases", "turns_total", "slots_total", "tokens_total", "usd_total")
    assert [found[f"goalkeeper_{name}", project] for name in names] == [1, 0, 1, 1, 100, 0.25]
    assert found["goalkeeper_gate_wait_seconds", project] > 0
    assert found[missed] == before + 1
    assert "guess" not in str(found)


def test_it_is_alive_but_not_ready_while_the_store_is_away(owner, server):
    stranger, viewer = server.client(), server.client("viewer")
    assert stranger.get("/readyz").status_code == 200

    away = owner.state.rename(owner.folder / "away")
    owner.state.mkdir()
    (owner.state / "store.created").touch()

    assert [stranger.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert viewer.get("/api/goals").status_code == 503
    for path in ("/readyz", "/api/goals", "/sign-in?code=x"):
        assert str(owner.state) not in stranger.get(path, headers={"Authorization": "Bearer x"}).text
    (owner.state / "store.created").unlink()
    away.rename(owner.state)
    assert [stranger.get("/readyz").status_code, viewer.get("/api/goals").status_code] == [200, 200]
