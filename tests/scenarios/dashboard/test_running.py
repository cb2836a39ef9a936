"""Starting, revising and steering goals through the forms, with the server as their runner."""

import re
from html import unescape

from support.owner import FIX_DOUBLE, FIX_NEGATE, HANG, SOLVE, UNITTEST, by_todo, say, todo, use, wait_for
from support.pages import opened_at, path_of, text_of
from support.serving import serving

NOTE = "Mind the " + "very " * 80 + "last word."


def once_it_shows(client, path, words):
    return wait_for(lambda: words in (text := text_of(client.get(path))) and text)


def test_a_pasted_plan_is_started_and_run_in_the_name_of_whoever_pasted_it(owner, server):
    client, project = server.client("owner", name="olive"), owner.json("connect")["project_id"]
    plan = "# The calculator\r\n\r\n## Double\r\n- [ ] Write double\r\n\r\n## Negate\r\n- [ ] Write negate\r\n"
    agent = owner.agent(f"{FIX_DOUBLE}; {say('complete')}", f"{FIX_NEGATE}; {say('complete')}")
    form = {"project": project, "text": plan, "host": "shell", "command": agent, "check": UNITTEST}

    refused = client.post("/new", data=form | {"turns": "lots"})
    assert (refused.status_code, "- [ ] Write negate" in refused.text) == (400, True)
    for wrong in ({"text": " "}, {"command": ""}, {"project": ""}, {"host": "nobody"}):
        assert client.post("/new", data=form | wrong).status_code == 400, wrong
    goal = client.post("/new", data=form | {"turns": "5"}).headers["location"]

    wait_for(lambda: owner.json("status")["state"] not in ("active", "waiting"))
    assert goal == f"/p/{project}/the-calculator?done=start"
    assert "2 of 5 turns" in text_of(client.get(goal))
    assert (owner.json("status")["assurance"], len(owner.todos())) == ("verified", 2)
    with owner.project() as opened:
        assert next(opened.goal().history()).actor == "owner:olive"


def test_an_owner_of_some_projects_steers_and_has_the_server_run_nothing(owner, server, gated):
    project = owner.json("connect")["project_id"]
    limited = server.client("owner", projects=(project,))
    form = {"project": project, "text": "Do it.", "host": "shell", "command": "true"}

    limited.post(
        f"{gated}/gates/ship", data={"do": "approve", "opened_at": opened_at(limited.get(f"{gated}/gates/ship"))}
    )
    refused = [limited.get("/new"), limited.post("/new", data=form), limited.post(gated, data={"do": "run"})]

    assert [reply.status_code for reply in refused] == [403] * 3
    assert "New goal" not in limited.get("/").text
    assert (owner.json("status")["runner"], "form-run" in limited.get(gated).text) == (None, False)
    assert owner.worked_on() == ["build"]


def test_a_raised_budget_and_a_reopened_goal_go_on_and_the_budget_has_one_figure(owner, client):
    owner.start(FIX_DOUBLE, FIX_NEGATE, otherwise=f"echo Words. > README; {say('complete')}", budget={"turns": 1})
    owner.run(code=4)
    goal = path_of(owner)

    client.post(goal, data={"do": "budget", "turns": "8"})
    shown = once_it_shows(client, goal, "Complete")

    assert re.findall(r"Budget used (\d+%)", shown) == ["25%", "25%"]
    assert re.findall(r'data-label="budget">(\d+%)', client.get(goal).text) == ["25%", "12%"]
    assert "1 file changed : calc.py" in text_of(client.get("/"))
    assert "+ return -n" in text_of(client.get(f"{goal}/changes"))

    client.post(goal, data={"do": "reopen", "change": "Add a README."})
    once_it_shows(client, goal, "Needs you")
    assert owner.read("README") == "Words.\n"


def test_what_stops_the_servers_runner_is_put_to_the_owner(owner, client):
    owner.start(host={"command": "no-such-agent"})

    client.post(path_of(owner), data={"do": "run"})

    assert "no-such-agent" in once_it_shows(client, "/", "Host failure")


def test_a_note_starts_nothing_and_the_checks_are_run_and_a_goal_cancelled(owner, client):
    owner.start(SOLVE, wall="off")
    goal = path_of(owner)
    owner.shell(FIX_DOUBLE)

    client.post(goal, data={"do": "note", "text": NOTE})
    client.post(goal, data={"do": "verify"})
    shown = text_of(client.get(goal))
    client.post(goal, data={"do": "cancel"})

    assert ("Tests passing 2 of 3" in shown, NOTE in shown) == (True, True)
    assert (owner.json("status")["state"], owner.worked_on()) == ("cancelled", [])


def test_the_owners_pause_costs_no_turn_and_its_tokens_count(owner, client):
    owner.start(otherwise=f'{use(input=100)}; echo >> "$OUTBOX/starts"; {HANG}', wall="off")
    goal, starts = path_of(owner), owner.outbox / "starts"

    for number, action in enumerate(("run", "resume", "resume"), 1):
        client.post(goal, data={"do": action})
        wait_for(lambda number=number: starts.exists() and len(starts.read_text()) == number)
        client.post(goal, data={"do": "pause"})
        wait_for(lambda number=number: len(owner.events("turn_waived")) == number)
    client.post(goal, data={"do": "resume"})
    wait_for(lambda: len(starts.read_text()) == 4)

    assert re.search(r"[34]00 tokens .* 1 of 30 turns", text_of(client.get(goal)))
    assert "· 1 turn " in text_of(client.get("/"))


def test_a_revision_is_made_only_once_the_consequences_of_that_text_were_shown(owner, client, gated):
    def shown_in(reply):
        return re.search(r'name="shown" value="(\w+)"', reply.text)[1]

    file = unescape(re.search(r'(?s)name="file"[^>]*>(.*?)</textarea>', client.get(f"{gated}/revise").text)[1])
    form = {"do": "revise", "file": file.replace("Do build", "Build it well"), "reason": "It was vague."}

    first = client.post(f"{gated}/revise", data=form)
    edited = form | {"file": form["file"].replace("well", "better")}
    second = client.post(f"{gated}/revise", data=edited | {"shown": shown_in(first)})
    broken = client.post(f"{gated}/revise", data=form | {"file": "objective = "})

    assert re.search(
        r'What version 2 would do .*Build it well" stale build : its own text changed; still counts', text_of(first)
    )
    assert (second.status_code, broken.status_code, owner.json("status")["version"]) == (200, 400, 1)
    confirmed = edited | {"shown": shown_in(second)}
    assert [client.post(f"{gated}/revise", data=confirmed).status_code for _ in range(2)] == [303, 409]
    assert "Build it better" in owner("goal", "show").stdout


def test_whole_notes_and_the_choice_are_on_the_gate_and_in_the_history(owner, client):
    owner.start(SOLVE, wall="off", gate=[{"id": "go", "question": "Which?", "options": ["Left", "Right"]}])
    owner.run(code=3)
    gate = f"{path_of(owner)}/gates/go"

    client.post(gate, data={"do": "defer", "opened_at": opened_at(client.get(gate)), "note": f"Later. {NOTE}"})
    client.post(gate, data={"do": "approve", "opened_at": opened_at(client.get(gate)), "note": NOTE, "option": "1"})

    assert re.search(f"Approved : Right {NOTE} .* Deferred Later. {NOTE}", text_of(client.get(gate)))
    for history in (once_it_shows(client, path_of(owner), "Complete"), " ".join(owner("history").stdout.split())):
        assert f"Gate go was approved, with the choice “Right”: {NOTE}" in history
        assert f": Later. {NOTE}" in history


def test_no_to_a_question_is_an_answer_and_not_an_approval(owner, client):
    owner.start(say("ask", question="May I?", options=["Yes", "No"]), SOLVE, wall="off")
    owner.run(code=3)
    gate = f"{path_of(owner)}/gates/ask-1"
    shown = client.get(gate)
    action = re.search(r'value="(\w+)" id="approve"', shown.text)[1]

    done = client.post(gate, data={"do": action, "opened_at": opened_at(shown), "option": "1"}, follow_redirects=True)
    once_it_shows(client, path_of(owner), "Complete")

    for text in (text_of(done), text_of(client.get(gate)), owner("history").stdout, owner.prompt(2)):
        assert "answered" in text.lower()
        assert not re.search(r"Approved|was approved|: approved|is approved", text)


def test_the_pages_of_a_busy_goals_history_hold_all_of_it(owner, client):
    owner.start(wall="off")
    with owner.project() as project:
        for number in range(45):
            project.goal().send_note(f"Note {number}.")

    pages = " ".join(text_of(client.get(path_of(owner), params={"activity": page})) for page in range(1, 7))

    assert re.findall(r"agent: Note (\d+)\.", pages) == [str(number) for number in reversed(range(45))]
    assert "Goal g started" in pages


def test_a_turn_can_be_watched_while_its_checks_run_and_ends_with_the_server(owner):
    slow = "if [ -e done.txt ]; then sleep 600; fi; false"
    owner.start(f"touch done.txt; {say('complete', summary='Have a look.')}", check=[{"id": "slow", "run": slow}])

    with serving(owner.env) as server:
        client, goal = server.client("owner"), path_of(owner)
        client.post(goal, data={"do": "run"})
        assert "Running" in once_it_shows(client, f"{goal}/turns/1", "What the agent says complete Have a look.")

    assert owner.json("status")["runner"] is None


def test_a_refused_claim_is_not_shown_as_progress(owner, client):
    owner.start(f"{FIX_DOUBLE}; {say('complete', summary='All done.')}", wall="off")
    owner.run("--once", code=None)
    goal = path_of(owner)

    for reply in (client.get(goal), client.get(f"{goal}/turns/1")):
        assert re.search(r"claim refused .* was refused: tests fails", text_of(reply))
        assert "grade progress" not in reply.text
    assert "was refused: tests fails" in owner("status").stdout


def test_rolling_back_and_forward_shows_the_tree_as_it_is_and_spends_no_turn(owner, client):
    owner.start(
        otherwise=by_todo(double=f"{FIX_DOUBLE}; {say('complete')}", negate=f"{FIX_NEGATE}; {say('complete')}"),
        wall="off",
        todo=[todo("double", checks=["tests"]), todo("negate", checks=["tests"], after=["double"])],
    )
    owner.run()
    goal = path_of(owner)

    client.post(goal, data={"do": "rollback", "to": "0"})
    assert "1 of 3 tests" in text_of(client.get("/"))
    assert re.findall(r"Tests passing (\d) of 3", text_of(client.get(goal))) == ["1", "1"]
    client.post(goal, data={"do": "rollback", "to": "2"})

    assert re.search(r"Complete verified .* 2 of 2 todos done .* 2 of 30 turns", text_of(client.get(goal)))


def test_a_gate_about_work_that_was_rolled_back_leaves_the_home_page(owner, client, gated):
    assert "Ship it?" in text_of(client.get("/"))

    client.post(gated, data={"do": "rollback", "to": "0"})

    assert re.search(r"Nothing needs you\. .* 1 of 3 tests", text_of(client.get("/")))


def test_a_wrapped_sentence_is_one_sentence_and_the_same_words_lead_to_its_goal(owner, server):
    client, project = server.client("owner"), owner.json("connect")["project_id"]
    form = {"project": project, "host": "shell", "command": owner.agent(SOLVE), "check": UNITTEST}

    first = client.post("/new", data=form | {"text": "Make it\r\nwork."}).headers["location"]
    wait_for(lambda: owner.json("status")["state"] == "complete")
    again = client.post("/new", data=form | {"text": "Make it work."}).headers["location"]

    assert (first, again) == (f"/p/{project}/make-it-work?done=start", f"/p/{project}/make-it-work?done=again")


def test_one_turn_is_undone_and_the_branch_landed(owner, client):
    owner.start("echo stray > stray.txt", SOLVE, wall="off")
    owner.run("--worktree")
    goal = path_of(owner)
    assert re.search(r"Land the branch .* Undo the turn", text_of(client.get(goal)))

    assert client.post(goal, data={"do": "undo", "turn": "1"}).status_code == 303
    landed = client.post(goal, data={"do": "land", "squash": "on"})

    assert re.search(r"Landed what .* has landed in your checkout", text_of(client.get(landed.headers["location"])))
    assert owner.git("show", "--name-only", "--format=%s").split("\n\n") == ["Make the calculator work.", "calc.py\n"]
