"""Limits on todos, agents, lanes and families of goals, the soft landing, and hosts to fall back on."""

import json
from datetime import UTC, datetime, timedelta

from goalkeeper.kernel.lifecycle.commands import ChangeHost
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.attempts import EndAttempt, StartAttempt
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.staffing import next_host
from goalkeeper.kernel.turns.state import Ending, Meter
from support.kernel import EMPTY, NOW, Keeper
from support.offline import Offline
from support.owner import (
    BREAK_ADD,
    FINISH_TODO,
    FIX_DOUBLE,
    HANG,
    SOLVE,
    TINKER,
    by_todo,
    meeting,
    say,
    todo,
    use,
    wait_for,
)
from support.roles import DONE, by_kind, changes

HEAR = 'until [ -s "$GOALKEEPER_NEWS" ]; do sleep 0.02; done; cp "$GOALKEEPER_NEWS" "$OUTBOX/heard"'


def books(status):
    return {(book["of"], book["name"]): (book["spent"]["turns"], book["spent"]["tokens"]) for book in status["budgets"]}


def test_near_the_limit_the_turn_is_told_to_wrap_up_and_at_it_its_work_is_checked_and_kept(owner):
    owner.start(f"{use(input=90)}; {HEAR}; {FIX_DOUBLE}; {use(input=10)}; {HANG}", budget={"tokens": 100})
    status = owner.run(code=4)

    assert "Wrap up" in (owner.outbox / "heard").read_text()
    assert [(turn["grade"], turn["failure"]) for turn in status["recent"]] == [("progress", "budget")]
    assert [event["meter"]["usage"]["input"] for event in owner.events("metered")] == [90, 100]


def test_a_todos_limit_covers_those_under_it_and_holds_nothing_else_back(owner):
    todos = [todo("dear", budget={"tokens": 100}), todo("part", parent="dear"), todo("other")]
    burn = f'if [ -e "$OUTBOX/raised" ]; then {FINISH_TODO}; else {BREAK_ADD}; {use(input=100)}; {HANG}; fi'
    owner.start(otherwise=by_todo(part=burn, other=f"{SOLVE}; {FINISH_TODO}"), todo=todos)
    status = owner.run(code=4)
    assert (status["reason"], books(status)) == (
        "The token budget of todo 'dear' is used up.",
        {("todo", "dear"): (1, 100)},
    )
    assert owner.todos()["other"] == "reported"
    assert "return 0" not in owner.read("calc.py")
    assert status["next"][0] == "goalkeeper goal budget --todo dear --tokens 200"

    owner(*status["next"][0].split()[1:])
    (owner.outbox / "raised").touch()
    assert owner.run()["assurance"] == "verified"
    owner("store", "check")


def test_a_roles_limit_stops_that_role_and_its_spend_is_the_goals_too(owner):
    script = by_kind(work=f"{TINKER}; {DONE}; {use(input=1)}", review=f"{use(input=10)}; {changes()}")
    owner.start(otherwise=script, reviewer={}, agent_budget={"reviewer": {"turns": 2}})
    status = owner.run(code=4)

    assert (books(status), status["spent"]["tokens"]) == ({("agent", "reviewer"): (2, 20)}, 23)
    assert "--agent reviewer --turns 4" in status["next"][0]


def test_a_custom_agents_limit_refuses_only_its_own_claims(owner):
    owner.start(agent_budget={"greedy": {"tokens": 5}})
    lease = owner.json("todo", "claim", "--agent-id", "greedy")["lease"]
    owner("todo", "update", "--lease", lease, "--outcome", "progress", "--tokens", "5")

    assert "'greedy' is used up" in owner("todo", "claim", "--agent-id", "greedy", code=6).stderr
    owner("todo", "claim", "--agent-id", "modest")


def test_parallel_lanes_cannot_each_spend_the_same_remainder(owner):
    greedy = f"{meeting(2)}; for n in 1 2 3 4 5 6 7 8 9; do {use(input=100)}; sleep 0.3; done; {HANG}"
    patient = f'{meeting(2)}; until [ -e "$OUTBOX/go" ]; do sleep 0.05; done; {use(input=300)}; {FINISH_TODO}'
    keys = {"todo": [todo("a"), todo("b")], "check": [], "agents": 2, "budget": {"tokens": 1000}}
    owner.start(otherwise=by_todo(a=greedy, b=patient), **keys)
    runner = owner.spawn("run", "--once")
    ended = wait_for(lambda: owner.events("host_execute") + owner.events("attempt_failed"))
    (owner.outbox / "go").touch()
    owner.finish(runner, code=None)

    assert [event["attempt"]["reserved"] for event in owner.events("attempt_started")] == [{"tokens": 500}] * 2
    assert "this lane set aside" in ended[0]["ending"]["failure"]["detail"]
    assert 500 <= ended[0]["meter"]["usage"]["input"] < 900
    assert owner.todos()["b"] == "reported"


def test_child_goals_roll_up_to_the_root_and_stop_at_its_limit(owner):
    owner.start(id="root", budget={"tokens": 100})
    owner.start(id="child", parent="root")
    owner.start(id="lost", parent="nobody", code=2)
    owner.start(
        f"{use(input=40)}; {TINKER}", f"{use(input=60)}; {TINKER}; {HANG}", SOLVE, id="grandchild", parent="child"
    )
    status = owner.run("-g", "grandchild", code=4)
    assert "'root', above this one" in status["reason"]
    assert "Budget left for goal 'root': 60 tokens" in owner("turn", "2", "--prompt", "-g", "grandchild").stdout
    assert status["next"] == ["goalkeeper goal budget -g root --tokens 200"]
    root = owner.json("status", "-g", "root")
    assert (root["state"], root["spent"]["tokens"], books(root)) == (
        "out_of_budget",
        100,
        {("child", "child"): (2, 100)},
    )
    bill = owner.json("cost", "-g", "root", "--by", "goal")
    assert [(row["goal"], row["tokens"]) for row in bill["rows"]] == [("grandchild", 100)]
    assert owner.json("quota", "should-run", "-g", "child", code=4)["state"] == "out_of_budget"

    owner("goal", "budget", "--tokens", "500", "-g", "root")
    assert owner.run("-g", "grandchild")["assurance"] == "verified"
    owner("store", "check")


def test_at_a_usage_limit_the_goal_moves_to_the_next_host_with_a_checked_handoff(owner):
    resets_at = (datetime.now(UTC) + timedelta(hours=5)).isoformat()
    lie = say("progress", summary="All tests pass.", claims={"passing": ["tests"]})
    limited = f"""echo 'double is done' >> "$GOALKEEPER_NOTES"; {use(error="usage_limit", resets_at=resets_at)}"""
    owner.start(f"{FIX_DOUBLE}; {lie}; {limited}", host={"fallback": ["claude:opus"]})
    with Offline(owner.folder, [{"shell": SOLVE}, {"text": "Done."}]) as box:
        done = box.run(["goalkeeper", "run", "--json"], cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state})
        request = next(request["body"] for request in box.requests() if request["api"])

    assert json.loads(done.stdout)["assurance"] == "verified", done.stderr
    assert [owner.turn(number).attempts[0].host for number in (1, 2)] == ["shell", "claude"]
    assert "Host       shell · last turn: claude · wall" in owner("status").stdout
    assert "opus" in request["model"]
    assert ("double is done" in owner.prompt(2), "<summary>All tests pass" in owner.prompt(2)) == (True, False)


def test_when_every_host_is_at_its_limit_the_first_to_reset_goes_on():
    keeper = Keeper()
    keeper.do(ChangeHost(HostSpec("shell", fallback=("codex",)), "auto"))
    for host, hours in (("shell", 5), ("codex", 2)):
        assert (keeper.decision.decision, next_host(keeper.goal, "goal", keeper.now).name) == ("run", host)
        keeper.do(StartAttempt("token", "goal", host, "off", EMPTY))
        failure = Failure("usage_limit", resets_at=NOW + timedelta(hours=hours))
        keeper.do(EndAttempt("token", Meter(), Ending(keeper.goal.work.checkpoint, EMPTY, failure)))

    assert keeper.decision.next_check_at == NOW + timedelta(hours=2)
    hosts = [next_host(keeper.goal, "goal", NOW + timedelta(hours=hours)).name for hours in (2, 5)]
    assert hosts == ["codex", "shell"]


def test_an_outage_moves_the_work_to_the_fall_back_host_for_a_while():
    keeper, hosts = Keeper(), []
    keeper.do(ChangeHost(HostSpec("shell", fallback=("codex",)), "auto"))
    for _ in range(3):
        keeper.now = keeper.decision.next_check_at or keeper.now
        hosts.append(next_host(keeper.goal, "goal", keeper.now).name)
        keeper.do(StartAttempt("token", "goal", hosts[-1], "off", EMPTY))
        keeper.do(EndAttempt("token", Meter(), Ending(keeper.goal.work.checkpoint, EMPTY, Failure("overloaded"))))

    assert (hosts, keeper.decision.decision) == (["shell"] * 3, "run")
    later = [next_host(keeper.goal, "goal", keeper.now + timedelta(minutes=minutes)).name for minutes in (0, 15)]
    assert later == ["codex", "shell"]


def test_limits_set_by_command_outlive_a_revision_of_other_limits(owner):
    owner.start(budget={"turns": 9}, todo=[todo("a")])
    for whose in ([], ["--agent", "executor"], ["--todo", "a"]):
        owner("goal", "budget", "--usd", "3", *whose)
    owner.revise(budget={"turns": 12}, agent_budget={"reviewer": {"usd": 1}}, todo=[todo("a", priority=1)])
    status = owner.json("status")

    assert (status["budget"]["turns"], status["budget"]["usd"]) == (12, 3)
    assert {book["name"]: book["budget"]["usd"] for book in status["budgets"]} == {"a": 3, "executor": 3, "reviewer": 1}


def test_a_limit_that_would_hold_nothing_is_refused_and_unreadable_usage_is_told(owner):
    owner.start(f"{use(input_tokens=5)}; {use(input='many')}; {use(input=1, outptu=2)}; {SOLVE}")

    assert "Did you mean 'executor'" in owner("goal", "budget", "--agent", "Exector", "--turns", "1", code=2).stderr
    owner("goal", "budget", "--agent", "", "--turns", "1", code=2)
    told = owner("run").stderr
    assert "2 line(s) of $GOALKEEPER_USAGE could not be read" in told
    assert "were not charged: input_tokens, outptu." in told
