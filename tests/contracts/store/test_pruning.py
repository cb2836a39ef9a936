"""`store prune`, on both stores."""

import os
import subprocess
from contextlib import closing
from hashlib import sha256

import pytest
from msgspec.structs import replace

from goalkeeper.errors import Refused, StoreError
from goalkeeper.kernel.lifecycle.commands import Cancel
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.kernel.upkeep.commands import Prune
from goalkeeper.kernel.workspace.rollbacks import BeginRollback
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.store import pruning
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import PRUNED_TEXT
from goalkeeper.verify.pins.model import Pin, Pins
from support.kernel import NOW, start_command, turn_commands
from support.owner import FIX_DOUBLE, FIX_NEGATE, HANG, UNITTEST
from support.stores import REF, behind_its_back, execute

NOISE = "head -c 150000 /dev/urandom | base64"
AT_ONCE = ("--older-than", "0.001s")


@pytest.fixture
def finished(owner, store_url):
    """Its first turn left a large file, which its second removed. Both said much."""
    owner.env["GOALKEEPER_STORE"] = store_url or ""
    owner.write({"staged.txt": "half"})
    owner.shell("git add staged.txt; echo whole > staged.txt")
    owner.start(f"{NOISE}; {NOISE} > large.txt; {FIX_DOUBLE}", f"{NOISE}; rm large.txt; {FIX_NEGATE}")
    owner.run()
    return owner


def size_of(folder, pattern):
    return sum(file.stat().st_size for file in folder.glob(pattern) if file.is_file())


def blob_bytes(owner, store_url):
    if store_url:
        return behind_its_back(Home(owner.state, store_url), "SELECT pg_total_relation_size('blobs')")[0][0]
    return size_of(owner.state, "store.db*")


def test_old_logs_go_and_the_goal_can_still_be_checked_rolled_back_and_run(finished, store_url):
    owner, before, package = finished, blob_bytes(finished, store_url), finished.json("review-package")
    history = owner("history").stdout
    assert "Nothing to prune" in owner("store", "prune").stdout
    foreseen = owner.json("store", "prune", *AT_ONCE, "--dry-run")
    assert (owner("history").stdout, owner.json("store", "check")["pruned"]) == (history, 0)

    with closing(open_store(Home(owner.state, store_url))) as open_all_along:
        done = owner.json("store", "prune", *AT_ONCE)

        assert audit(open_all_along).pruned == done["blobs"] >= 4
    assert done == foreseen | {"dry_run": False}
    assert blob_bytes(owner, store_url) < before - 250_000
    assert owner.json("store", "prune", *AT_ONCE)["blobs"] == 0
    assert owner("history").stdout.count("were pruned") == 1
    assert owner("turn", "1", "--log").stdout == owner("turn", "1", "--prompt").stdout == PRUNED_TEXT
    assert owner.json("review-package") == package
    owner("rollback", "--to", "1")
    assert (owner.repo / "large.txt").exists()
    owner.agent(otherwise=FIX_NEGATE)
    assert owner.run()["assurance"] == "verified"
    assert (owner.turn(2).pruned, owner.turn(3).pruned, owner.json("store", "check")["ok"]) == (True, False, True)


def test_sealing_drops_checkpoints_once_no_turn_runs_and_keeps_those_of_unfinished_goals(finished, store_url):
    owner, package, objects = finished, finished.json("review-package"), "workspaces/*/git/objects/**/*"
    owner.start("echo one > one.txt", "echo two > one.txt", HANG, id="next", check=[{"id": "no", "run": "test -f no"}])
    runner = owner.spawn("run")
    owner.wait_for_agent()
    assert owner.json("store", "prune", *AT_ONCE, "--seal")["busy"] == [str(owner.repo)]
    owner("goal", "pause")
    owner.finish(runner, code=3)
    before = size_of(owner.state, objects)

    done = owner.json("store", "prune", *AT_ONCE, "--seal")

    assert min(done["checkpoint_bytes"], before - size_of(owner.state, objects)) > 140_000
    assert owner("turn", "1", "-g", "g", "--diff").stdout == PRUNED_TEXT
    assert owner.json("review-package", "-g", "g")["diff"] == package["diff"]
    assert owner.json("rollback", "-g", "g", "--to", "1", code=6)["error"]["code"] == "goal_sealed"
    owner.git("reset", "-q")
    owner("rollback", "--to", "1")
    assert owner.read("one.txt") == "one\n"
    assert "one.txt" in owner("turn", "2", "--diff").stdout
    assert "pruned" not in owner("turn", "1", "--prompt").stdout
    [git_dir] = owner.state.glob("workspaces/*/git")
    subprocess.run(["git", "--git-dir", git_dir, "fsck", "--no-dangling"], check=True, capture_output=True)
    assert owner.json("store", "check")["ok"]


def test_the_files_that_checks_left_go_except_the_latest(owner):
    run = f'{NOISE} > "$GOALKEEPER_ARTIFACTS/noise.txt"; {UNITTEST}'
    owner.start(FIX_DOUBLE, FIX_NEGATE, wall="off", check=[{"id": "tests", "run": run}])
    [check] = owner.run()["checks"]
    earlier = owner.events("validation")[0]["validation"]["verdicts"][0]["artifacts"][0]["blob"]

    owner("store", "prune", *AT_ONCE)

    with closing(open_store(Home.from_environment(owner.env))) as store:
        assert store.get_text(earlier) == PRUNED_TEXT
        assert len(store.get(check["artifacts"][0]["blob"])) == check["artifacts"][0]["size_bytes"]
    assert owner.json("store", "check")["ok"]


def test_a_sealed_goal_stays_sealed_and_the_kernel_refuses_its_rollback(store):
    for command in [Cancel(), Prune(NOW, seal=True), Prune(NOW)]:
        execute(store, command)
    work = store.goal(REF).work

    with pytest.raises(Refused, match="is sealed"):
        execute(store, BeginRollback("", Rollback(0, 1, 1, "owner", work.checkpoint, work.start, 0)))


def old_goal(store, name, prompt):
    """Cancelled and pruned, after a turn with this prompt."""
    ref = GoalRef(REF.project, name)
    turn = [StartAttempt("t", "goal", "shell", "off", store.put(prompt)), *turn_commands("t", "tree")]
    for command in [start_command(name), *turn, Cancel(), Prune(NOW)]:
        execute(store, command, ref=ref)
    return ref


def test_a_blob_that_an_unfinished_goal_or_a_pin_shares_is_kept(store):
    alone, shared, pinned = (os.urandom(500) for _ in range(3))
    idle = [old_goal(store, f"old-{number}", prompt) for number, prompt in enumerate([alone, shared, pinned])]
    execute(store, StartAttempt("t", "goal", "shell", "off", store.put(shared)))
    start, pins = start_command("pinning"), store.put_value(Pins({"golden": Pin(store.put(pinned), "", "")}))
    execute(store, replace(start, scripts={"deploy": pins}), ref=GoalRef(REF.project, "pinning"))

    assert pruning.spare_blobs(store, idle) == {store.put(alone)}


def test_a_blob_that_a_running_turn_has_saved_and_not_yet_named_is_kept_or_comes_back(store):
    early, late = os.urandom(500), os.urandom(500)
    old_goal(store, "a", early), old_goal(store, "b", late)
    digests = [sha256(content).hexdigest() for content in (early, late)]

    store.put(early)
    assert [store.rows.prune_blob(digest) for digest in digests] == [False, True]
    store.put(late)

    assert [store.get(digest) for digest in digests] == [early, late]


def test_the_check_tells_a_pruned_blob_from_a_lost_one(store, home):
    old_goal(store, "old", prompt := os.urandom(500))
    assert store.rows.prune_blob(sha256(prompt).hexdigest())
    assert audit(store).pruned == 1

    execute(store, StartAttempt("t", "goal", "shell", "off", needed := store.put(os.urandom(500))))
    store.rows.prune_blob(needed)

    with pytest.raises(StoreError, match=r"goal 'g': event 12 .* tells of no pruning"):
        audit(store)
