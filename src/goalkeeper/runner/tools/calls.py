"""What an agent may ask of its tools. Anything else is refused here, with words that let it try again."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ideas.state import IdeaKind
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Turn, Validation
from goalkeeper.kernel.versions.replanning import refusal_of
from goalkeeper.runner.results import parsing
from goalkeeper.sandbox.capture import clip

_AGAIN = "Nothing was written. Mend it and call again."


class Call(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ShowGoal(Call, frozen=True):
    id: str | None = None


class ShowStatus(Call, frozen=True):
    pass


class ListTodos(Call, frozen=True):
    all: bool = False
    offset: Annotated[int, msgspec.Meta(ge=0)] = 0


class Note(Call, frozen=True):
    text: str


class RunChecks(Call, frozen=True):
    checks: tuple[str, ...] = ()


class Ask(Call, frozen=True):
    question: str
    options: tuple[str, ...] = ()
    summary: str = ""


class Offer(Call, frozen=True):
    text: str
    kind: IdeaKind = "idea"


class Claim(Call, frozen=True):
    todo: str | None = None


class Release(Call, frozen=True):
    note: str = ""


class _Request(msgspec.Struct):
    tool: Literal["goal", "status", "todos", "note", "run_checks", "ask", "report", "propose", "claim", "release"]
    arguments: dict[str, Any] = {}


READING = (ShowGoal, ShowStatus, ListTodos, RunChecks)  # these need no turn
SHAPES: Mapping[str, type[Call] | type[Result]] = {
    "goal": ShowGoal,
    "status": ShowStatus,
    "todos": ListTodos,
    "note": Note,
    "run_checks": RunChecks,
    "ask": Ask,
    "report": Result,
    "propose": Offer,
    "claim": Claim,
    "release": Release,
}


def parse(request: Mapping[str, object]) -> Call | Result:
    """Checks a tool call. A question comes back as a result with the outcome `ask`."""
    try:
        asked = msgspec.convert(request, _Request)
        shape, text = SHAPES[asked.tool], msgspec.json.encode(asked.arguments)
        if unknown := asked.arguments.keys() - set(shape.__struct_fields__):
            raise ValueError(
                f"{asked.tool} takes {', '.join(shape.__struct_fields__) or 'nothing'}, not {min(unknown)}"
            )
        cut = len(text) > parsing.LIMIT_BYTES
        call: Call | Result = parsing.decoded(text.decode(), shape, cut=cut)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        fault = str(error).partition("counted as none")[2].strip(":. ") or str(error).partition(", so it")[0]
        raise BadInput("bad_arguments", f"The call is refused: {clip(fault, 400)}.", _AGAIN) from None
    return Result("ask", call.summary, question=call.question, options=call.options) if isinstance(call, Ask) else call


def vet(result: Result, goal: Goal, turn: Turn) -> None:
    """What the turn's end would refuse, as far as that can be told without checking the files."""
    if result.outcome == "ask" and not result.question.strip():
        raise BadInput("bad_result", "The outcome `ask` needs a `question`.", _AGAIN)
    if result.outcome == "blocked" and not result.reason.strip():
        raise BadInput("bad_result", "The outcome `blocked` needs a `reason`.", _AGAIN)
    if refusal := refusal_of(goal, replace(turn, result=result), Validation(turn.attempt.before, content_digest="")):
        raise BadInput("bad_result", refusal, _AGAIN)
