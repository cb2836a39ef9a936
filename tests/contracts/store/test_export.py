"""`store export` lets out nothing that anybody wrote or named."""

import json
import re

from msgspec import inspect

from goalkeeper.kernel.evolve import EVENT_TYPES
from goalkeeper.store.export import public_log
from support.owner import BREAK_ADD, FIX_DOUBLE, FIX_NEGATE, MEND_ADD, UNITTEST, Owner, say, todo
from support.stores import REF, tamper

PUBLIC = {name: kind for name, kind in EVENT_TYPES.items() if kind.privacy == "public"}
_HARMLESS = (inspect.IntType, inspect.FloatType, inspect.BoolType, inspect.NoneType, inspect.DateTimeType)


def can_hold_text(kind):
    match kind:
        case inspect.StructType():
            return any(can_hold_text(field.type) for field in kind.fields)
        case inspect.UnionType():
            return any(map(can_hold_text, kind.types))
        case inspect.CollectionType():
            return can_hold_text(kind.item_type)
    return not isinstance(kind, (*_HARMLESS, inspect.LiteralType))


def test_no_public_event_has_room_for_text():
    assert can_hold_text(inspect.type_info(EVENT_TYPES["note_sent"]))
    assert [name for name, kind in PUBLIC.items() if can_hold_text(inspect.type_info(kind))] == []


def test_an_event_that_was_stored_as_public_stays_in_if_its_kind_is_private_now(store, home):
    tamper(home, "UPDATE events SET privacy = 'public'")

    shown = {event.type for event in public_log(store, [REF]) if event.data is not None}

    assert {"writeback"} <= shown <= PUBLIC.keys()


def test_no_canary_leaves_a_rich_history(tmp_path, store_url):
    owner = Owner(tmp_path, name="canary-repo")
    owner.env |= {"GOALKEEPER_STORE": store_url or "", "API_KEY": "canary-secret"}
    owner.git("checkout", "-qb", "canary-branch")
    said = say("progress", summary="canary summary", proposals=["canary idea"], lessons=["canary lesson"])
    owner.start(
        f"echo $API_KEY canary > canary.txt; {FIX_DOUBLE}; {said}",
        f"{BREAK_ADD}; echo '# canary' > test_calc.py",
        f"{MEND_ADD}; {FIX_NEGATE}; {say('complete')}",
        id="canary-goal",
        objective="Make the canary sing.",
        check=[{"id": "canary-check", "run": f"{UNITTEST} # canary"}],
        todo=[todo("canary-todo")],
        gate=[{"id": "canary-gate", "question": "Canary?", "blocks": ["canary-todo"]}],
        host={"model": "canary-model"},
        scope=["*.py"],
        budget={"turns": 2},
    )
    owner("gate", "approve", "canary-gate", "--note", "canary note")
    owner("note", "canary advice")
    owner.run(code=None)
    for command in (
        "goal pause",
        "goal resume",
        "goal budget --turns 9",
        "quota set --share 2",
        "rollback --to 1",
    ):
        owner(*command.split())
    owner.revise(objective="Make the canary sing louder.", budget={"turns": 9})
    owner("gate", "approve", "canary-gate")
    owner("todo", "claim", "--agent-id", "canary-agent")
    owner("goal", "cancel")

    history, exported = owner("history", "--json").stdout, owner("store", "export").stdout

    events = [json.loads(line) for line in exported.splitlines()]
    planted = "advice agent branch check gate goal idea lesson model note sing summary todo txt"
    assert set(re.findall(r"canary[- .](\w+)", history)) >= set(planted.split())
    assert [event["type"] for event in events] == [json.loads(line)["type"] for line in history.splitlines()]
    assert all((event["data"] is not None) == (event["type"] in PUBLIC) for event in events)
    assert [event["data"]["grade"] for event in events if event["type"] == "writeback"] == owner.grades() != []
    assert not re.search(rf"(?i)canary|{re.escape(str(tmp_path))}|[0-9a-f]{{12}}|owner:|pid-", exported)
    assert owner("store", "export", "-g", "canary-goal").stdout == exported
