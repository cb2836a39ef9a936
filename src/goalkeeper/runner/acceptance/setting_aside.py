"""Setting aside tests that have long been red, so that they no longer keep a goal from finishing."""

from collections.abc import Sequence

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.checks import SAMPLE_SIZE
from goalkeeper.kernel.acceptance.known_tests import KnownTests
from goalkeeper.kernel.acceptance.proofs import SetAside
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.validate import choices_hint
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Store


def set_aside(session: Session, ref: GoalRef, wanted: Sequence[str], key_name: str | None) -> list[str]:
    """Sets the named tests aside, or all that are still red. A file's name stands for its red tests."""
    store, goal, key = session.store, session.store.goal(ref), Key.of(key_name, "set-aside", ref.goal, list(wanted))
    if store.recall(ref.project, key):
        return []
    red = {name: _still_red(store, goal, name) for name in goal.checks}
    everything = set().union(*red.values())
    for name in (name for name in wanted if not _meant(everything, [name])):
        problem = f"{name!r} is no test that was red at the start and still is."
        raise BadInput("unknown_id", problem, choices_hint(name, everything, "red tests"))
    chosen = {check: _meant(names, wanted) for check, names in red.items()}
    if not any(chosen.values()):
        raise BadInput("nothing_red", "No test that was red at the start still is.", "See `goalkeeper verify`.")
    commands = [_command(store, goal, check, names) for check, names in chosen.items() if names]
    for command in commands:
        session.journal(ref).write_as_owner(command, key if command is commands[-1] else None)
    return sorted(set().union(*chosen.values()))


def _still_red(store: Store, goal: Goal, check: str) -> set[str]:
    """The tests of the proof that pass in no lane. One may have been mended by work that has yet to land."""
    known_by_lane = [store.get_value(work.verdicts[check].known_tests, KnownTests) for work in goal.lanes.values()]
    passing = set().union(*(known_tests.passing for known_tests in known_by_lane))
    loaded = {name.partition("::")[0] for name in passing}
    return _proof_of(store, goal, check) - passing - loaded


def _proof_of(store: Store, goal: Goal, check: str) -> set[str]:
    return _names(store, goal.checks[check].proof_names) or set(goal.checks[check].proof_tests)


def _meant(names: set[str], wanted: Sequence[str]) -> set[str]:
    return {name for name in names if not wanted or name in wanted or name.partition("::")[0] in wanted}


def _command(store: Store, goal: Goal, check: str, names: set[str]) -> SetAside:
    aside = sorted(_names(store, goal.checks[check].aside) | names)
    proof = sorted(_proof_of(store, goal, check) - names)
    return SetAside(
        check,
        goal.checks[check].version,
        store.put_value(aside),
        tuple(aside[:SAMPLE_SIZE]),
        len(aside),
        store.put_value(proof) if proof else None,
        tuple(proof[:SAMPLE_SIZE]),
        len(proof),
    )


def _names(store: Store, blob: BlobId | None) -> set[str]:
    return set(store.get_value(blob, list[str])) if blob else set()
