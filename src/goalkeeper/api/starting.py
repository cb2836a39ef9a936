"""Starting a goal from a text, for a door that has no file and no flags to read it from."""

import re
from typing import Annotated

from msgspec.structs import replace

from goalkeeper.api.operation import MadeBy, Name, operation
from goalkeeper.api.steering import budget_of
from goalkeeper.goalfile.plans.reading import read_pasted_plan
from goalkeeper.kernel.spec import Budget, CheckSpec, GoalSpec
from goalkeeper.runner import start
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.store.records import GoalRef

# An empty line, or one that begins a heading, an item of a list or a part of JSON.
_STRUCTURE = re.compile(r"\n\s*([\n#*+\"{}-]|\d+[.)] )|^[#{].*\n")


@operation(slow=True)
def start_from_text(
    session: Session,
    text: str,
    limits: Annotated[Budget, MadeBy(budget_of)],
    *,
    check: str = "",
    host: Name | None = None,
    command: str | None = None,
    pr: bool = False,
) -> tuple[GoalRef, Settings]:
    """Start a goal as `goalkeeper run` would, and give it with the settings that its runner has yet to apply.

    One paragraph is a sentence, however it is wrapped, and anything more is a plan. The text is never taken for a path.
    """
    spec = read_pasted_plan(text) if _STRUCTURE.search(text.strip()) else GoalSpec(" ".join(text.split()))
    spec = replace(spec, checks=(CheckSpec("check", check, found=not check),))
    return start.find_or_start(session, spec, Settings(host, command, budget=limits, pr=pr))
