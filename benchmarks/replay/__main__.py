"""Replays real upstream changes through the installed command, and prints how they ended."""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from typing import get_args

from replay import corpus
from replay.corpus import Change, Language
from replay.trial import Arm, Outcome, Trial

LEAST_SHARE = {"whole": 0.97, "drafted": 1.0}
COLUMNS = ("Language", "Projects", "Changes", "Succeeded", "Verified", "Asked nothing")


def is_wanted(change: Change, patterns: list[str]) -> bool:
    names = (change.project.name, change.project.language, f"{change.project.name}@{change.new}")
    return not patterns or any(fnmatch(name.lower(), pattern.lower()) for name in names for pattern in patterns)


def play(trial: Trial) -> Outcome:
    began = time.monotonic()
    outcome = trial.run()
    said = f"FAILED: {'; '.join(outcome.faults)}\n    {trial.folder}" if outcome.faults else "ok"
    print(f"{trial.change} {trial.arm} ({time.monotonic() - began:.0f} s): {said}", file=sys.stderr, flush=True)
    return outcome


def row(name: str, outcomes: list[Outcome]) -> str:
    succeeded = [each for each in outcomes if not each.faults]
    cells = (
        name,
        len({each.change.project for each in outcomes}),
        len(outcomes),
        f"{len(succeeded)} ({len(succeeded) / len(outcomes):.1%})",
        sum(each.verified for each in succeeded),
        sum(not each.questions for each in succeeded),
    )
    return f"| {' | '.join(map(str, cells))} |"


def report(arm: Arm, outcomes: list[Outcome]) -> bool:
    """Prints the arm's table, and says whether it met its threshold."""
    met = sum(not each.faults for each in outcomes) / len(outcomes) >= LEAST_SHARE[arm]
    print(f"\nThe {arm} arm {'meets' if met else 'MISSES'} its threshold of {LEAST_SHARE[arm]:.0%}.\n")
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for language in get_args(Language):
        if some := [each for each in outcomes if each.change.project.language == language]:
            print(row(language, some))
    print(row("**All**", outcomes))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="replay", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="PATTERN", help="a project, a language or PROJECT@NEW; default: all")
    parser.add_argument("--arm", choices=get_args(Arm), help="default: both")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    arms = [args.arm] if args.arm else get_args(Arm)
    changes = [each for each in corpus.changes() if is_wanted(each, args.only)]
    trials = [Trial(each, arm) for each in changes for arm in arms if arm == "whole" or each.beforehand == "fail"]
    if not trials or args.jobs < 1:
        parser.error("--jobs must be at least 1" if trials else "no change in changes.csv matches")
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = list(pool.map(play, trials))
    met = [report(arm, some) for arm in arms if (some := [each for each in outcomes if each.arm == arm])]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
