"""The goal file's keys that an experiment relies on."""

from support.owner import BREAK_ADD, SOLVE, TINKER, need_wall


def test_without_rollback_a_regression_outlasts_its_mending_turns_and_the_budget(owner):
    owner.start(BREAK_ADD, TINKER, stall={"rollback": False, "mend_turns": 0}, budget={"turns": 2})
    owner.run(code=4)

    assert "return 0" in owner.read("calc.py")
    assert "Regression." in owner.prompt(2)
    assert "Mend this within" not in owner.prompt(2)


def test_a_hidden_path_cannot_be_read_in_a_turn(owner):
    need_wall()
    for name in ("secret", "open"):
        (owner.folder / name).write_text(name)
    peek = f"cat {owner.folder}/secret {owner.folder}/open > seen.txt; {SOLVE}"
    owner.start(peek, host={"hidden": ["../secret"]})
    owner.run()

    assert owner.read("seen.txt") == "open"
