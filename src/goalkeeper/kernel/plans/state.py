"""A plan that the owner wrote, and where each of its unticked items has ended."""

from binascii import crc32

from goalkeeper.kernel.base import Value


class PlanItem(Value, frozen=True):
    id: str  # follows from the item itself, so it is found again in a file that has been edited
    text: str
    todo: str = ""  # the one that holds it where there is no planner
    optional: bool = False

    @property
    def wording(self) -> str:
        """A key that changes with the item's text, so that a planner's word on an earlier text does not hold."""
        return f"{self.id}:{crc32(self.text.encode()):x}"


class PlanSpec(Value, frozen=True):
    """Its text is the goal's objective. Paths are from the project's root, or absolute where they lie outside it."""

    title: str
    digest: str  # of its text, whichever boxes are ticked
    items: tuple[PlanItem, ...] = ()  # those that are not ticked
    in_prose: bool = False  # it has no boxes at all
    files: tuple[str, ...] = ()  # the first has the boxes; none: it came from standard input
    tag: str | None = None  # which list of a Task Master file


class Placement(Value, frozen=True):
    """A planner's word on some items. Exactly one of the last three says where they end."""

    items: tuple[str, ...]
    todo: str | None = None
    requirement: str | None = None
    left: str | None = None  # why they are left to the owner
