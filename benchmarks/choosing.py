"""`make choosing`: races and escalation beside their arithmetic, with scripted agents of a set skill and price.

Each trial is a real goal, run through the Python API. It tests the mechanism, and says nothing of any model.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from goalkeeper import Budget, CheckSpec, GoalSpec, HostSpec, Project, Race

SMALL, LARGE = "small", "large"
CHANCE = {SMALL: 0.3, LARGE: 0.7}  # that one turn solves the task
USD = {SMALL: 1, LARGE: 5}
STALL_TURNS = 2  # the default, after which a todo passes on
MOST_ERRORS = 3  # standard errors


class Arm(NamedTuple):
    name: str
    rounds: list[list[str]]  # the models that try at once, until one of them succeeds
    race: int = 1
    escalate: tuple[str, ...] = ()

    @property
    def turns(self) -> int:
        return sum(map(len, self.rounds))

    def outcomes(self) -> list[tuple[float, bool, float]]:
        """The arithmetic: each way to end, with its chance, whether it is solved, and its cost."""
        ways, reached, usd = [], 1.0, 0.0
        for models in self.rounds:
            all_fail, usd = 1.0, usd + sum(USD[model] for model in models)
            for model in models:
                all_fail *= 1 - CHANCE[model]
            ways.append((reached * (1 - all_fail), True, usd))
            reached *= all_fail
        return [*ways, (reached, False, usd)]


ARMS = (
    Arm("One turn", [[SMALL]]),
    Arm("`--race 3`, one round", [[SMALL] * 3], race=3),
    Arm("`--race 2`, two rounds", [[SMALL] * 2] * 2, race=2),
    Arm("`--escalate`, four turns", [[SMALL]] * STALL_TURNS + [[LARGE]] * 2, escalate=(f"shell:{LARGE}",)),
)


def agent(arm: Arm, chance: random.Random, folder: Path) -> str:
    """Its luck is drawn beforehand for every turn and model. It pays first, and then waits for its rivals to pay."""
    lucky = [
        f"{turn}-{model}" for turn in range(1, arm.turns + 1) for model in CHANCE if chance.random() < CHANCE[model]
    ]
    prices = " ".join(f"{model}) usd={usd};;" for model, usd in USD.items())
    return f"""
        case $GOALKEEPER_MODEL in {prices} esac
        echo "{{\\"input\\": 1, \\"usd\\": $usd}}" >> "$GOALKEEPER_USAGE"
        touch {folder}/paid-$GOALKEEPER_TURN
        until [ $(($(ls {folder} | grep -c paid) % {arm.race})) = 0 ]; do sleep 0.02; done
        case " {" ".join(lucky)} " in *" $GOALKEEPER_TURN-$GOALKEEPER_MODEL "*) touch solved;; esac
    """


def trial(arm: Arm, chance: random.Random) -> tuple[bool, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (work := folder / "work").mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": name, "GOALKEEPER_HOME": f"{name}/state"}
        subprocess.run(["git", "init", "-q"], cwd=work, env=env, check=True)
        spec = GoalSpec(
            "Solve it.",
            wall="off",
            checks=(CheckSpec("check", "test -e solved"),),
            host=HostSpec("shell", agent(arm, chance, folder), SMALL, escalate=arm.escalate),
            race=Race(arm.race),
            budget=Budget(turns=arm.turns),
        )
        with Project(work, env=env) as project:
            status = project.run(spec)
        return status.assurance == "verified", status.spent.usd or 0


def compare(arm: Arm, trials: int, seed: int) -> tuple[str, bool]:
    """A row of the table, and whether both of its figures are near what is expected."""
    chance = random.Random(f"{seed} {arm.name}")
    results, ways = [trial(arm, chance) for _ in range(trials)], arm.outcomes()
    cells, agrees = [arm.name], True
    for place, form in enumerate(("{:.1%}", "${:.2f}")):
        expected = sum(way[0] * way[place + 1] for way in ways)
        error = sqrt(sum(way[0] * (way[place + 1] - expected) ** 2 for way in ways) / trials)
        measured = sum(result[place] for result in results) / trials
        cells += [form.format(measured), f"{form.format(expected)} ± {form.format(error)}"]
        agrees &= abs(measured - expected) <= MOST_ERRORS * error + 1e-9
    return f"| {' | '.join(cells)} |", agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    args, all_agree = parser.parse_args(), True
    print("| Arm | Solved | Expected | Cost | Expected |\n|---|---|---|---|---|")
    for arm in ARMS:
        row, agrees = compare(arm, args.trials, args.seed)
        print(row, flush=True)
        all_agree &= agrees
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
