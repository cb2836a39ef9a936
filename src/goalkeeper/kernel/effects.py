"""Doing something outside exactly once. The rule serves a todo's action and a capability's step alike.

    cleared ── intent recorded ──▶ tried ── readback sees it ──▶ happened
       ▲                             │ unseen until the patience runs out
       ├──────── repeatable ─────────┤
       └── the owner says so ── in doubt

The intent is recorded before the effect is made, and only a readback says that it happened. So a runner that is killed
at any moment leaves an effect that is read back, and never one that is made again unasked.
"""

from datetime import datetime
from typing import Literal

Readback = Literal["happened", "not yet", "try again", "in doubt"]


def what_a_readback_means(*, seen: bool, now: datetime, give_up_at: datetime | None, repeatable: bool) -> Readback:
    """Until `give_up_at` the outside may only be slow to show it. Without one, nothing has been tried."""
    if seen:
        return "happened"
    if give_up_at is None or now < give_up_at:
        return "not yet"
    return "try again" if repeatable else "in doubt"
