"""Whether the wall holds on this machine."""

import functools

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import WallMode


@functools.cache
def self_test() -> str | None:
    """Return None if the wall holds on this machine, and otherwise the reason and its fix."""
    from goalkeeper.sandbox.wall_test import fault  # it starts processes, which most commands never do

    return fault()


def level_for_checks(mode: WallMode) -> WallLevel:
    fault = None if mode == "off" else self_test()
    if fault and mode == "required":
        raise Refused("no_wall", 'This goal has wall = "required", and the wall does not hold here.', fault)
    return "off" if fault or mode == "off" else "enforced"
