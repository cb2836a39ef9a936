"""The pages and their forms, over HTTP."""

import re
import shutil
from contextlib import closing

from support.owner import FIX_DOUBLE, SOLVE, by_todo, say, todo, use, wait_for
from support.pages import opened_at, path_of, text_of
from support.team import Team


def test_an_empty_store_says_how_to_begin_and_a_stranger_how_to_sign_in(server, client):
    stranger = server.client().get("/", headers={"Accept": "text/html"})

    assert "No goals yet" in text_of(client.get("/"))
    assert (stranger.status_code, 'name="token"' in stranger.text) == (401, True)


def test_an_answer_to_a_gate_that_has_changed_is_refused_and_its_note_kept(owner, client, gated):
    read = opened_at(client.get(f"{gated}/gates/ship"))
    owner.revise(gate=[{"id": "ship", "question": "Ship it to everyone?", "blocks": ["announce"]}])

    refused = client.post(f"{gated}/gates/ship", data={"do": "approve", "opened_at": read, "note": "Go ahead."})
    blind = client.post(f"{gated}/gates/ship", data={"do": "approve"})
    owner.revise(gate=[])
    gone = client.post(f"{gated}/gates/ship", data={"do": "approve", "opened_at": read, "note": "Go ahead."})

    assert [reply.status_code for reply in (refused, blind, gone)] == [409, 400, 404]
    for words in ("has changed since you read it", "Ship it to everyone?", "Go ahead."):
        assert words in text_of(refused)
    assert "Go ahead." in text_of(gone)
    assert owner.events("gate_answered") == []


def test_a_gate_says_what_each_no_would_do_and_does_it(owner, server, gated):
    client = server.client("owner", projects=(owner.json("connect")["project_id"],))  # for whom nothing is run
    shown = client.get(f"{gated}/gates/ship")
    client.post(f"{gated}/gates/ship", data={"do": "send_back", "opened_at": opened_at(shown), "note": "Not yet."})

    assert "Reject and drop Drops the todo announce. Send back Opens build again" in text_of(shown)
    assert owner.todos() == {"build": "open", "announce": "blocked"}
    assert "is not open yet" in text_of(client.get(f"{gated}/gates/ship"))


def test_a_viewer_has_no_control_and_is_sent_a_page_again_only_once_it_has_changed(server, client, gated, monkeypatch):
    monkeypatch.setattr("goalkeeper.web.pages.routes.FRESH_S", 10**12)
    viewer = server.client("viewer")

    for path in ("/", gated, f"{gated}/gates/ship", f"{gated}/turns/1"):
        reply = viewer.get(path)
        assert (reply.status_code, re.findall(r'<form[^>]*action="([^"]*)"', reply.text)) == (200, ["/sign-out"])
    assert client.get(gated).text.count("<form") == 9

    known = {"If-None-Match": viewer.get(gated).headers["etag"]}
    assert viewer.get(gated, headers=known).status_code == 304
    client.post(gated, data={"do": "pause"})
    assert "The owner paused the goal." in text_of(viewer.get(gated, headers=known))


def test_without_the_checkout_or_the_checkpoints_the_pages_say_where_the_changes_are(owner, client, gated):
    def said():
        replies = [client.get(path) for path in (f"{gated}/gates/ship", f"{gated}/turns/1")]
        return [(reply.status_code, "checkpoints are not on this server" in reply.text) for reply in replies]

    assert said() == [(200, False)] * 2
    shutil.rmtree(owner.state / "workspaces")
    assert said() == [(200, True)] * 2
    shutil.rmtree(owner.repo)
    assert said() == [(200, True)] * 2
    assert "The files are not on this server" in text_of(client.get(gated))


def test_goal_changes_ideas_and_a_spent_budget_need_the_owner_and_are_settled_here(owner, client):
    change = {"reason": "It is too wide.", "evidence_refs": ["file:new.py"], "plan_delta": {"scope": ["*.py"]}}
    proposes = say("progress", proposals=["Divide."], **change)
    owner.start(f"{use(input=1500)}; echo x = 1 > new.py; {proposes}", wall="off", budget={"turns": 1})
    owner.run(code=None)
    goal = f"/p/{owner.json('connect')['project_id']}/g"

    home = text_of(client.get("/"))
    assert re.search(r"Needs you 2 1 to decide, 1 proposal .* Cost unpriced .* Goal change .* Idea Divide\.", home)
    gate = client.get(f"{goal}/gates/direction-1")
    assert '+ scope = ["*.py"]' in text_of(gate)
    client.post(f"{goal}/gates/direction-1", data={"do": "drop", "opened_at": opened_at(gate)})
    client.post(goal, data={"do": "admit", "proposal": "idea-1"})
    assert "Out of budget The turn budget is used up." in text_of(client.get("/"))

    refused = client.post(goal, data={"do": "budget", "turns": "lots"})
    assert (refused.status_code, 'value="lots"' in refused.text) == (400, True)
    assert "Tokens a turn 1.5k in all" in text_of(refused)
    client.post(goal, data={"do": "budget", "turns": "9"})
    assert "Out of budget" not in text_of(client.get("/"))
    assert "idea-1" in owner.todos()


def test_a_finished_goal_says_when_its_files_have_changed_and_when_it_is_pruned(owner, client):
    owner.start(SOLVE, wall="off")
    goal = f"/p/{owner.json('connect')['project_id']}/g"
    assert "It is ready to run. Run Pause" in text_of(client.get(goal))
    owner.run()
    assert "tests 3 of 3 tests pass" in text_of(client.get(goal))

    owner.write({"calc.py": ""})

    assert "tests out of date: the files have changed since it ran" in text_of(client.get(goal))
    owner("store", "prune", "--older-than", "0.001s")
    assert "[pruned by" in text_of(client.get(f"{goal}/turns/1"))


def test_on_a_team_a_gate_shows_the_stored_patches_and_a_workers_log_is_live(tmp_path, server, client):
    (tmp_path / "team").mkdir()
    with closing(Team(tmp_path / "team", server)) as team:
        team.owner.start(
            otherwise=by_todo(build=SOLVE, announce="echo still at it; sleep 600"),
            wall="off",
            todo=[todo("build", checks=["tests"]), todo("announce", after=["build"])],
            gate=[{"id": "ship", "question": "Ship it?", "blocks": ["announce"]}],
        )
        team.worker()
        team.owner.wait_until("needs_owner")
        goal = f"/p/{team.owner.json('connect')['project_id']}/g"

        gate = client.get(f"{goal}/gates/ship")
        assert re.search(r"only what single turns changed.* Turn 1 calc\.py .*return 2 \* n", text_of(gate))
        client.post(f"{goal}/gates/ship", data={"do": "approve", "opened_at": opened_at(gate)})

        wait_for(lambda: "Log live still at it" in text_of(client.get(f"{goal}/turns/2")))
        assert "Roll back the files" in text_of(client.get(goal))
        assert "Running now 1" in text_of(client.get("/"))


def test_a_races_attempts_stand_side_by_side(owner, client):
    race = {"hosts": ["shell:small", "shell:large"]}
    owner.start(use(input=5, usd=0.25), FIX_DOUBLE, race=race, budget={"turns": 2})
    owner.run(code=4)

    page = text_of(client.get(path_of(owner)))

    assert re.search(r"1 lost shell \(small\) 1 of 3 tests pass \S+ 5 \$0\.25 2 best shell \(large\) 2 of 3", page)
    assert "not chosen" in text_of(client.get(f"{path_of(owner)}/turns/1"))
