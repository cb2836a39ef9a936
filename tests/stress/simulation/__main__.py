"""`make simulate`: seed after seed, on every core, until STEPS steps are done. Or the one run of SEED."""

import os
import sys
from collections import Counter
from multiprocessing import Pool

from stress.simulation.reach import report
from stress.simulation.run import outcome_of, simulate

MOST_FAILURES = 20


def simulate_many(wanted, first_seed):
    reached, steps, runs, failed = Counter(), 0, 0, []
    with Pool() as pool:
        for seed, (failure, its_steps, its_reach) in enumerate(
            pool.imap(outcome_of, range(first_seed, first_seed + wanted // 20 + 1)), first_seed
        ):
            reached, steps, runs = reached + its_reach, steps + its_steps, runs + 1
            if failure:
                print(failure, end="\n\n", flush=True)
                failed.append(seed)
            if steps >= wanted or len(failed) >= MOST_FAILURES:
                break
    print(f"{steps:,} steps in {runs:,} runs\n{report(reached)}")
    sys.exit(f"\nThese seeds failed: {failed}" if failed else 0)


if __name__ == "__main__":
    if seed := os.environ.get("SEED"):
        print(report(simulate(int(seed)).reached))
    else:
        simulate_many(int(os.environ.get("STEPS", 1_000_000)), int(os.environ.get("FIRST_SEED", 0)))
