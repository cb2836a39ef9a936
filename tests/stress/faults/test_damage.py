"""A store that is cut short or has a damaged page stops the work, and is never replaced."""

import os
import random
import shutil
from contextlib import closing, suppress

import pytest

from goalkeeper.errors import GoalkeeperError, StoreError
from goalkeeper.kernel.ideas.commands import AddLesson
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef, Key
from support.kernel import NOW, actor_for
from support.killing import alive, descendants
from support.owner import HANG, SOLVE

PAGE_BYTES = 4096
FLIPS = int(os.environ.get("FLIPS", 4))


@pytest.mark.parametrize("damage", ["truncated", "halved", "deleted", "folder deleted"])
def test_a_store_damaged_mid_turn_stops_the_work_and_is_not_replaced(owner, damage):
    owner.start(HANG)
    owner("store", "backup", owner.folder / "backup")
    database = owner.state / "store.db"
    runner = owner.spawn("run")
    owner.wait_for_agent()
    processes = descendants(runner)

    if damage == "folder deleted":
        shutil.rmtree(owner.state)
    elif damage == "deleted":
        database.unlink()
    else:
        os.truncate(database, 0 if damage == "truncated" else database.stat().st_size // 2)
    left = database.read_bytes() if database.exists() else None

    assert str(owner.state) in owner.finish(runner, code=7).stderr
    assert not any(map(alive, processes))
    for command in (["store", "check"], ["run"], ["run", "Another goal", "--command", "true"]):
        assert "store restore" in owner.json(*command, code=7)["error"]["hint"]
    assert (database.read_bytes() if database.exists() else None) == left

    owner("store", "restore", owner.folder / "backup")
    assert owner.run("--command", owner.agent(SOLVE))["state"] == "complete"


def contents(store, ref):
    return store.goal(ref), list(store.rows.entries(ref)), {name: store.get(name) for name in store.rows.blob_ids()}


def damaged_copies(whole, chance):
    """Every page in turn: zeroed, overwritten, and with single bits flipped where it holds something."""
    for start in range(0, len(whole), PAGE_BYTES):
        page = whole[start : start + PAGE_BYTES]
        used = [place for place, byte in enumerate(page) if byte] or [0]
        flipped = [
            page[:place] + bytes([page[place] ^ 1 << chance.randrange(8)]) + page[place + 1 :]
            for place in chance.choices(used, k=FLIPS)
        ]
        for spoilt in (bytes(PAGE_BYTES), chance.randbytes(PAGE_BYTES), *flipped):
            yield whole[:start] + spoilt + whole[start + PAGE_BYTES :]


def test_a_damaged_page_is_found_by_the_check_and_never_gives_a_traceback(owner):
    owner.start(SOLVE, wall="off")
    owner.run()
    with closing(open_store(home := Home(owner.state))) as store:
        [project] = store.rows.projects()
        before = contents(store, ref := GoalRef(project, "g"))
    whole, found, copies = home.database.read_bytes(), 0, 0

    for damaged in damaged_copies(whole, random.Random(9)):
        for file in home.path.glob("store.db-*"):
            file.unlink()
        home.database.write_bytes(damaged)
        copies += 1
        try:
            with closing(open_store(home)) as store:
                audit(store)
                assert contents(store, ref) == before  # the damage fell on nothing that a goal rests on
        except StoreError as error:
            found += error.code in ("store_damaged", "store_too_new")
            assert home.database.read_bytes() == damaged
        with suppress(GoalkeeperError), closing(open_store(home)) as store:
            store.execute(ref, lesson := AddLesson("Go on."), actor_for(lesson), NOW, Key.of("key", lesson))

    print(f"\n{found} of {copies} damaged copies were reported, and the rest had lost nothing")
    assert found > copies / 2
