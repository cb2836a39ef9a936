"""Taking an effect on the outside world one step on, in the order that `kernel/effects` rests on."""

from typing import Protocol


class Once(Protocol):
    """A todo's action, or a capability's step."""

    def may_have_happened(self) -> bool: ...

    def read_back(self) -> None:
        """Look for the effect, and record what was seen."""

    def record_intent(self) -> bool:
        """False if the effect may not be made now."""

    def make(self) -> None: ...


def do_once(effect: Once) -> None:
    if effect.may_have_happened():
        effect.read_back()
    if effect.record_intent():
        effect.make()
        effect.read_back()
