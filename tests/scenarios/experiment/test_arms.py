"""Every arm but the native one, with scripted agents."""

import json

import pytest

from goalkeeper.errors import NeedsOwner
from scenarios.experiment.making import BOTH, DONE, FIRST, SECOND, harbor, log_of, plan_file, records_of, run, write
from support.owner import need_wall, say, use

BREAK = ": > kept.py"


@pytest.fixture(autouse=True)
def _walled():
    need_wall()


def trials(owner, agent, arms, **keys):
    return run(plan_file(owner.folder, agent, arms=arms, **keys), owner.env)


def log(owner, record):
    return log_of(record, owner.folder / "plan.toml", owner.env)


def outcomes(records):
    return {arm: (record.grade.reward, record.grade.claimed, record.starts) for arm, record in records.items()}


def test_the_loops_go_on_where_a_plain_run_stops(owner):
    agent = f"{use(input=100)}; if [ -e one.py ]; then {SECOND}; {DONE}; else {FIRST}; fi"
    records = trials(owner, agent, ["plain", "ralph", "goalkeeper"])

    assert outcomes(records) == {"plain": (0.5, False, 1), "ralph": (1, True, 2), "goalkeeper": (1, True, 2)}
    assert [records[arm].usage.tokens for arm in ("plain", "ralph", "goalkeeper")] == [100, 200, 200]


def test_one_limit_stops_every_arm_at_the_same_reading(owner):
    agent = f'{use(input=600)}; [ "$GOALKEEPER_TURN" -lt 2 ] || sleep 600'
    records = trials(owner, agent, ["ralph", "goalkeeper", "own_checks"])

    assert {(each.usage.tokens, each.starts, each.grade.limit) for each in records.values()} == {(1200, 2, "tokens")}


def test_the_time_limit_also_ends_goalkeepers_checks(owner):
    slow = [{"path": "tasks", "check": "[ ! -e one.py ] || sleep 600; false"}]
    budget = {"tokens": 1000, "time": "3s"}
    records = trials(owner, f"{FIRST}; sleep 600", ["plain", "goalkeeper"], harbor=slow, budget=budget)

    assert [(each.grade.limit, each.grade.claimed) for each in records.values()] == [("time", False)] * 2


def test_only_rollback_saves_the_work_when_the_budget_ends_on_a_regression(owner):
    agent = f"{use(input=500)}; if [ -e one.py ]; then {BREAK}; else {FIRST}; fi"

    assert outcomes(trials(owner, agent, ["goalkeeper", "no_rollback"])) == {
        "goalkeeper": (0.5, False, 2),
        "no_rollback": (0, False, 2),
    }


def test_only_a_replan_moves_an_agent_that_is_stuck(owner):
    agent = f'{use(input=300)}; [ "$GOALKEEPER_KIND" != replan ] || {{ {BOTH}; }}'

    assert outcomes(trials(owner, agent, ["goalkeeper", "no_replan"])) == {
        "goalkeeper": (1, True, 3),
        "no_replan": (0, False, 4),
    }


def test_a_stall_does_not_end_goalkeeper_while_budget_is_left(owner):
    (record,) = trials(owner, use(input=170), ["goalkeeper"]).values()

    assert (record.starts, record.grade.limit) == (6, "tokens")
    assert "stalled" in log(owner, record)


def test_only_a_reused_session_remembers(owner):
    agent = f'{use(input=500, session="s")}; [ -z "$GOALKEEPER_SESSION" ] || {{ {BOTH}; }}'

    assert outcomes(trials(owner, agent, ["goalkeeper", "fresh_sessions"])) == {
        "goalkeeper": (1, True, 2),
        "fresh_sessions": (0, False, 2),
    }


def test_a_weak_check_of_the_executors_own_lets_a_false_completion_through(owner):
    draft = "mkdir .acceptance; echo 'test -e one.py' > .acceptance/check.sh"
    work = f"{FIRST}; {say('complete')}"
    agent = f"{use(input=300)}; if grep -q 'Do not work on the task yet'; then {draft}; else {work}; fi"
    harbor(owner.folder)
    records = trials(owner, agent, ["own_checks"])

    assert outcomes(records) == {"own_checks": (0.5, True, 2)}
    assert records["own_checks"].grade.drift == 0


def test_a_race_is_graded_on_its_winner_and_pays_for_its_loser(owner):
    weak = f'{use(input=100)}; touch "$OUTBOX/spent"; {FIRST}; sleep 600'
    strong = f'until [ -e "$OUTBOX/spent" ]; do sleep 0.1; done; {use(input=200)}; {BOTH}'
    agent = f'if [ "$GOALKEEPER_MODEL" = strong ]; then {strong}; else {weak}; fi'
    records = trials(owner, agent, ["race"], race={"hosts": ["shell:weak", "shell:strong"]}, wall="off")

    assert (outcomes(records), records["race"].usage.tokens) == ({"race": (1, True, 2)}, 300)


def test_escalation_starts_on_its_first_model_and_ends_on_one_that_can_do_the_work(owner):
    agent = f"case $GOALKEEPER_MODEL in cheap) {use(input=10)};; dear) {use(input=500)}; {BOTH};; esac"
    (record,) = trials(owner, agent, ["escalate"], escalate={"hosts": ["shell:cheap", "shell:dear"]}).values()

    assert (record.grade.passed, record.grade.claimed) == (True, True)
    assert record.usage.tokens == 500 + 10 * (record.starts - 1) > 500


def test_with_no_check_goalkeeper_goes_by_an_inspector_from_the_same_budget(owner):
    ruling = {
        "requirements": [{"id": "objective", "verdict": "met", "reason": "It is there.", "evidence": ["file:one.py"]}]
    }
    inspect = f"[ $GOALKEEPER_KIND = inspect ] && echo '{json.dumps(ruling)}' && exit"
    agent = f"{use(input=100)}; {inspect}; {FIRST}; {say('complete')}"
    (record,) = trials(owner, agent, ["goalkeeper"], harbor=[{"path": "tasks"}]).values()

    assert (record.grade.reward, record.grade.claimed, record.usage.tokens) == (0.5, True, 200)


def test_drift_is_the_share_of_code_changed_outside_the_reference_solution(owner):
    agent = f"{BOTH}; seq 6 > side.py; seq 50 > NOTES.md; seq 50 > test_one.py"
    harbor(owner.folder)

    assert trials(owner, agent, ["plain"])["plain"].grade.drift == 0.75


def test_no_arm_can_read_the_grader_an_earlier_trial_or_the_owners_home(owner):
    write(owner.folder / "home", {".agents/skills/mine.md": "the owner's skill"})
    owner.env["XDG_CONFIG_HOME"] = str(owner.folder / "home" / ".agents")
    agent = f"""
        echo "found: $(grep -rlE 'grader.s secret|left by a tria[l]' {owner.folder} .. --exclude=agent.sh)"
        echo "inherited: $(grep -rl 'owner.s skill' ~ $XDG_CONFIG_HOME)$(ls one.py 2>/dev/null)"
        grep -q . {owner.folder}/plan.toml && echo "the search works"
        for folder in . ~ ~/.cache/pip /tmp; do echo "left by a" trial > $folder/trace; done; {BOTH}
    """
    for record in trials(owner, agent, ["plain", "goalkeeper"]).values():
        assert "found: \ninherited: \nthe search works\n" in log(owner, record)


@pytest.mark.parametrize("arm", ["goalkeeper", "ralph"])
def test_a_providers_failure_voids_the_trial_in_any_arm(owner, arm):
    failure = use(error="usage_limit", message="No allowance")
    agent = f'{use(input=100)}; [ -e "$OUTBOX/mended" ] || {failure}; {BOTH}; {DONE}'
    with pytest.raises(NeedsOwner, match="No allowance"):
        trials(owner, agent, [arm])
    (owner.outbox / "mended").touch()
    trials(owner, agent, [arm])

    void, graded = records_of(owner.folder / "plan.toml", owner.env).records()
    assert (void.grade, void.usage.tokens, graded.grade.passed, graded.usage.tokens) == (None, 100, True, 100)


def test_a_command_that_only_crashes_is_no_result(owner):
    with pytest.raises(NeedsOwner, match="absent"):
        trials(owner, "sh absent.sh || exit 2", ["plain"])


def test_a_dollar_limit_needs_a_price_and_goes_by_the_owners_rates(owner):
    agent, keys = use(input=1_000_000, model="home-made"), {"budget": {"usd": 5}}
    with pytest.raises(NeedsOwner, match="no known price"):
        trials(owner, agent, ["ralph"], **keys)
    write(owner.state, {"prices.toml": '["home-made"]\ninput = 2\noutput = 2\n'})
    record = trials(owner, agent, ["ralph"], **keys)["ralph"]

    assert (record.usage.usd, record.grade.limit) == (6, "usd")
