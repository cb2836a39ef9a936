"""`--escalate`: a todo that stalls passes to the next host or model, before the owner is asked."""

from support.owner import FIX_DOUBLE, FIX_NEGATE, by_todo, say, todo, use

LADDER = ("--model", "small", "--escalate", "shell:middle", "--escalate", "shell:large")
PRICES = f"""case "$GOALKEEPER_MODEL" in
small) {use(input=10, usd=1)};; middle) {use(input=10, usd=3)};; *) {use(input=10, usd=9)};;
esac"""


def models(owner):
    return [event["attempt"]["model"] for event in owner.events("attempt_started")]


def test_a_stalled_todo_passes_on_with_its_handoff_and_the_next_starts_cheap(owner):
    hard = f'if [ "$GOALKEEPER_MODEL" = middle ]; then {FIX_DOUBLE}; else {say("progress", summary="Tried x.")}; fi'
    names = ("double", "negate")
    owner.start(
        otherwise=f"{PRICES}\n{by_todo(double=hard, negate=FIX_NEGATE)}",
        check=[{"id": name, "run": f"python -m unittest -q test_calc.Calc.test_{name}"} for name in names],
        todo=[todo("double", checks=["double"]), todo("negate", checks=["negate"], after=["double"])],
    )

    assert owner.run(*LADDER)["assurance"] == "verified"

    assert models(owner) == ["small", "small", "middle", "small"]
    assert "Another agent stalled" in owner.prompt(3)
    assert "Tried x." in owner.prompt(3)
    assert "Another agent stalled" not in owner.prompt(4)
    records = [(each["by"], each["turns"], each["verified"], each["usd_each"]) for each in owner.json("cost")["models"]]
    assert records == [("shell (middle)", 1, 1, 3), ("shell (small)", 3, 1, 3)]
    assert "dollars for each" in owner("cost").stdout


def test_the_owner_is_asked_only_once_the_last_has_stalled_too(owner):
    owner.start(stall={"idle_turns": 1})

    status = owner.run(*LADDER, code=3)

    assert [gate["kind"] for gate in status["gates"]] == ["stall"]
    assert models(owner) == ["small", "middle", "large", "large", "large"]


def test_an_unknown_host_is_refused_before_any_turn(owner):
    owner.start()

    assert "codx" in owner("run", "--escalate", "codx", code=2).stderr
    assert not models(owner)
