"""Every attempt is charged, and no brake needs the agent's help."""

from support.owner import FIX_DOUBLE, HANG, SOLVE, TINKER, UNITTEST, use


def test_an_agent_that_never_finishes_is_started_exactly_as_often_as_the_limit(owner):
    owner.start(otherwise=f'{TINKER}; echo "log of $GOALKEEPER_TURN"; echo >> "$OUTBOX/starts"', budget={"turns": 10})

    status = owner.run(code=4)
    owner.run(code=4)

    assert (owner.outbox / "starts").read_text() == "\n" * 10
    assert (status["state"], status["spent"]["turns"]) == ("out_of_budget", 10)
    assert status["next"] == ["goalkeeper goal budget --turns 20", "goalkeeper run"]
    assert [owner("turn", number, "--log").stdout for number in (1, 10)] == ["log of 1\n", "log of 10\n"]
    assert "Wrap up" in owner.prompt(10)
    assert "Wrap up" not in owner.prompt(5)


def test_success_on_the_last_turn_of_the_budget_completes(owner):
    owner.start(SOLVE, budget={"turns": 1})

    assert owner.run()["state"] == "complete"


def test_a_raised_budget_survives_the_same_line_again(owner):
    line = ("Fix it", "--check", UNITTEST, "--command", owner.agent(TINKER, TINKER, SOLVE), "--turns", "1")
    owner.run(*line, code=4)
    owner("goal", "budget", "--turns", "3")

    assert owner.run(*line)["budget"]["turns"] == 3


def test_with_no_budget_a_goal_gets_thirty_turns(owner):
    owner.start()

    assert owner.json("status")["budget"] == {"turns": 30, "tokens": None, "usd": None, "seconds": None}


def test_tokens_leave_out_cache_reads_and_failed_attempts_are_charged_too(owner):
    request = use(input=1000, cache_read=20000, cache_write=300, output=40, reasoning=5, usd=0.02)
    owner.start(f'{request}; [ "$GOALKEEPER_ATTEMPT" = 2 ] || exit 1; {SOLVE}', host={"backoff": "0.01s"})

    spent = owner.run()["spent"]

    assert (spent["turns"], spent["slots"], spent["tokens"], spent["usd"]) == (2, 1, 2690, 0.04)


def test_the_token_limit_ends_a_turn_whose_work_is_still_checked_and_kept(owner):
    owner.start(f"{FIX_DOUBLE}; {use(input=900)}; {use(output=200)}; {HANG}", budget={"tokens": "1k"})

    status = owner.run(code=4)

    assert (status["spent"]["tokens"], status["spent"]["usd"], status["spent"]["slots"]) == (1100, None, 1)
    assert (status["recent"][0]["failure"], status["checks"][0]["passed"]) == ("budget", 2)


def test_the_time_limit_ends_a_turn(owner):
    owner.start(HANG, budget={"time": "1s"})

    status = owner.run(code=4)

    assert status["reason"] == "The time budget is used up."
    assert status["spent"]["turns"] == 1


def test_the_dollar_limit_goes_by_cost_and_does_not_take_an_unknown_price_for_zero(owner):
    owner.start(f"{TINKER}; {use(input=5)}", otherwise=f"{TINKER}; {use(cache_read=10**6, usd=0.6)}", budget={"usd": 1})

    [gate] = owner.run(code=3)["gates"]
    assert "no price" in gate["question"]
    owner("gate", "approve", gate["id"])

    spent = owner.run(code=4)["spent"]
    assert (spent["turns"], spent["tokens"], spent["usd"], spent["unpriced"]) == (3, 5, 1.2, True)
