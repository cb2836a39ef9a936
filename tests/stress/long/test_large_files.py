"""A large file that changes each turn is not stored each time."""

import time

from support.owner import SOLVE, TINKER

MEGABYTES = 21
REWRITE = f"head -c {MEGABYTES}000000 /dev/urandom > model.bin; {TINKER}"


def copies_in(folder):
    return round(sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / MEGABYTES / 1e6)


def test_old_versions_are_let_go_and_pruning_frees_the_rest(owner):
    owner.start(*[REWRITE] * 5, f"{REWRITE}; {SOLVE}", stall={"no_progress_turns": 9})

    said = owner("run").stderr

    [checkpoints] = owner.state.glob("workspaces/*/git")
    assert "Only the latest versions of model.bin are kept" in said
    assert copies_in(checkpoints) <= 3
    assert "[large, and not kept: model.bin]" in owner("turn", "2", "--diff").stdout

    latest = (owner.repo / "model.bin").read_bytes()
    assert "model.bin stays as it is" in owner("rollback", "--to", "2").stderr
    assert ((owner.repo / "model.bin").read_bytes() == latest, "step_3" in owner.read("helpers.py")) == (True, False)

    owner("goal", "cancel")
    time.sleep(1)
    owner("store", "prune", "--older-than", "1s", "--seal")
    assert copies_in(owner.state) == 0
    owner("store", "check")
    owner("review-package")
