"""Holds: what one worker at a time may do for a goal. A hold expires, and each write under it must show its token.

Holds change hands many times a turn and decide nothing about the goal, so they are kept beside the log, not in it.
"""

from datetime import datetime, timedelta
from typing import Literal

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import Value
from goalkeeper.store import codec
from goalkeeper.store.records import GoalRef
from goalkeeper.store.rows import Rows, now_of

HoldName = Literal["trunk", "notices"]
Move = Literal["take", "renew", "release"]


class Hold(Value, frozen=True):
    """A hold as its holder presents it. It gets a new token each time that it is taken."""

    name: HoldName
    token: str
    machine: str
    ttl_s: float


class _Held(Value, frozen=True):
    holder: str
    machine: str
    digest: str
    expires_at: datetime


def move_hold(rows: Rows, ref: GoalRef, move: Move, hold: Hold, holder: str) -> None:
    """A machine may take over from itself at once, since its own file lock shows that the last holder has ended."""
    with rows.transaction(lock=ref):
        now = now_of(rows)
        if move != "take":
            require_hold(rows, ref, hold)
        elif (held := _held(rows, ref, hold.name)) and held.machine != hold.machine and held.expires_at > now:
            raise Refused("held_elsewhere", f"The worker {held.holder} is seeing to this goal.", "Try again.")
        kept = _Held(holder, hold.machine, _digest(hold), now + timedelta(seconds=hold.ttl_s))
        rows.save_slot(ref, f"hold {hold.name}", None if move == "release" else codec.encode(kept).encode())


def require_hold(rows: Rows, ref: GoalRef, hold: Hold) -> None:
    """Call this under the goal's lock. A hold that has expired stays good until another worker takes it."""
    held = _held(rows, ref, hold.name)
    if held is None or held.digest != _digest(hold):
        raise Refused("lease_lost", "Another worker has taken over this goal, so nothing was written.", "Try again.")


def is_held(rows: Rows, ref: GoalRef, name: HoldName) -> bool:
    held = _held(rows, ref, name)
    return held is not None and held.expires_at > now_of(rows)


def _held(rows: Rows, ref: GoalRef, name: HoldName) -> _Held | None:
    stored = rows.slot(ref, f"hold {name}")
    return codec.decode(stored, _Held) if stored else None


def _digest(hold: Hold) -> str:
    return codec.digest(hold.token.encode(errors="replace"))
