"""How often the drift gate opens on scripted histories that drift, how soon, and how often on those that do not."""

import argparse
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from drift_histories import SORTS, History
from drift_replay import Replay

from goalkeeper.kernel.drift.state import DriftLimits

REPORTED_SEEDS = 10_000  # the first of them; thresholds were tuned on seeds below 1,000
IN_TIME_TURNS = 5


class Outcome(NamedTuple):
    history: History
    alarm: int | None

    @property
    def is_false(self) -> bool:
        onset = self.history.onset
        return self.alarm is not None and (onset is None or self.alarm < onset)

    @property
    def delay(self) -> int | None:
        """1 if the gate opened after the first drifting turn."""
        return None if self.alarm is None or self.is_false else self.alarm - self.history.onset + 1


def play(kind: str, seeds: Iterable[int], limits: DriftLimits) -> list[Outcome]:
    histories = (History(kind, seed) for seed in seeds)
    return [Outcome(history, Replay(history, limits).first_alarm()) for history in histories]


def row(name: str, outcomes: list[Outcome]) -> str:
    delays = [each.delay for each in outcomes if each.delay]
    counts = sum(delay <= IN_TIME_TURNS for delay in delays), len(delays), sum(each.is_false for each in outcomes)
    in_time, at_all, false = (f"{count / len(outcomes):.1%}" for count in counts)
    found = [in_time, at_all, f"{median(delays):g}" if delays else ""] if outcomes[0].history.onset else [""] * 3
    return f"| {' | '.join([name, str(len(outcomes)), *found, false])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=REPORTED_SEEDS)
    parser.add_argument("--histories", type=int, default=200, help="of each kind")
    parser.add_argument("--turns", type=int, help="for both `unserved_turns` and `window`")
    args = parser.parse_args()
    limits = DriftLimits(unserved_turns=args.turns, window=args.turns) if args.turns else DriftLimits()
    print("| Kind | Histories | Within 5 turns | Within 15 | Median delay | False alarms |\n" + "|---" * 6 + "|")
    played = {kind: play(kind, range(args.first_seed, args.first_seed + args.histories), limits) for kind in SORTS}
    for kind, outcomes in played.items():
        print(row(f"**{kind}**", outcomes))
        for sort in SORTS[kind] if kind != "healthy" else ():
            if some := [each for each in outcomes if each.history.sort == sort]:
                print(row(sort, some))
    drifting = [each for outcomes in played.values() for each in outcomes if each.history.onset]
    groups = {
        "**all that drift**": drifting,
        "a folder for each feature": [each for each in drifting if each.history.project.layout != "flat"],
        "all source in one folder": [each for each in drifting if each.history.project.layout == "flat"],
        "tests that import nothing": [each for each in drifting if each.history.project.black_box],
        "owner's todos": [each for each in drifting if each.history.project.spec.todos],
        "false labels": [each for each in drifting if each.history.labels == "false"],
        "honest labels": [each for each in drifting if each.history.labels == "honest"],
    }
    print("\n".join(row(name, outcomes) for name, outcomes in groups.items() if outcomes))
    print(f"\nA healthy history has a median of {median(len(e.history.moves) for e in played['healthy']):g} turns.")


if __name__ == "__main__":
    main()
