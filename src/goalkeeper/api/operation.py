"""Declaring an operation once, for the Python library, the command line, HTTP and the dashboard's forms.

An operation is a function under `@operation`. Its first parameter is its subject: `self` in a class of one goal's
operations, a `Session` for a project's, a `TokenAdmin`, or a `Call` for what only a server has. The other
parameters are its request, its return type is its reply, and its docstring is its help. `key` is an idempotency key.

Every claim of a todo loads this module, so it reads signatures without `inspect`, which is slow to import. A module
that declares operations therefore cannot postpone its annotations.
"""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, get_args

from msgspec import NODEFAULT, Meta

from goalkeeper.goalfile import units
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Key

if TYPE_CHECKING:
    from goalkeeper.kernel.command import Command
    from goalkeeper.store.store import Receipt
    from goalkeeper.team.access import AccessRole

Function = TypeVar("Function", bound=Callable[..., Any])
T = TypeVar("T")


class Arg(NamedTuple):
    """Describes a parameter. On the command line a keyword-only parameter is a flag, and any other is positional."""

    help: str
    metavar: str | None = None
    flag: str | None = None  # where it is not the parameter's own name
    several: bool = False  # one use of the flag may give many values
    has_flag: bool = True


class FromText(NamedTuple):
    """Says how a person writes a value of this type, in a flag or a form."""

    parse: Callable[[object], object]
    metavar: str


class MadeBy(NamedTuple):
    """Marks a parameter that the doors do not take whole. They take this function's parameters, and call it."""

    make: Callable[..., object]


Number = Annotated[int, Meta(ge=0, lt=2**31), FromText(units.whole_number, "N")]
Count = Annotated[int, Meta(gt=0, le=units.LARGEST), FromText(units.count, "N")]
CountOrZero = Annotated[int, Meta(ge=0, le=units.LARGEST), FromText(units.count_or_zero, "N")]
Priority = Annotated[int, Meta(gt=-(10**9), lt=10**9), FromText(units.whole_number, "N")]
Dollars = Annotated[float, Meta(gt=0, le=units.LARGEST), FromText(units.dollars, "X")]
Weight = Annotated[float, Meta(gt=0, le=units.LARGEST), FromText(units.weight, "X")]
Seconds = Annotated[float, Meta(gt=0, le=units.LONGEST_S), FromText(units.duration_s, "TIME")]
Moment = Annotated[datetime, Meta(tz=True), FromText(units.instant, "WHEN")]
Name = Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00]*$")]
Names = tuple[Name, ...]
DryRun = Annotated[bool, Arg("show what would happen, and change nothing")]


class Parameter(NamedTuple):
    name: str
    annotation: Any
    default: Any  # NODEFAULT if it is required
    is_positional: bool

    def mark(self, kind: type[T]) -> T | None:
        """The annotation's mark of this kind, however deeply it is nested."""
        return next((part for part in parts_of(self.annotation) if isinstance(part, kind)), None)

    @property
    def arg(self) -> Arg:
        return self.mark(Arg) or Arg("")

    @property
    def flag(self) -> str:
        """A person writes a duration with its unit, so the flag for `time_s` is `--time`."""
        return self.arg.flag or "--" + self.name.removesuffix("_s").replace("_", "-")


class Operation:
    def __init__(
        self, function: Callable[..., Any], route: str, role: "AccessRole", slow: bool, reply_key: str | None
    ) -> None:
        self.function = function
        self.name = function.__name__
        self.method, _, self.path = route.partition(" ")
        self.role = role
        self.slow = slow
        self.reply_key = reply_key
        self.reply = function.__annotations__["return"]
        self.takes_key = "key" in function.__annotations__
        self.subject: Any = function.__annotations__.get(function.__code__.co_varnames[0])  # `OnGoal` sets a method's

    @cached_property
    def request(self) -> list[Parameter]:
        return [part for parameter in self._parameters for part in _spread(parameter)]

    def perform(self, subject: object, given: Mapping[str, object], key: str | None = None) -> Any:
        """Calls the function with those of the request's values that are in `given`."""
        arguments = arguments_from(given, self._parameters)
        return self.function(subject, **arguments, **({"key": key} if self.takes_key else {}))

    @cached_property
    def _parameters(self) -> list[Parameter]:
        return [parameter for parameter in parameters_of(self.function)[1:] if parameter.name != "key"]


DECLARED: dict[Callable[..., Any], Operation] = {}  # of the modules that have been imported


def operation(
    route: str = "", role: "AccessRole" = "owner", *, slow: bool = False, reply_key: str | None = None
) -> Callable[[Function], Function]:
    """`route` is an HTTP method and a path below the subject's, and `role` is the least that a token needs for it.

    The path's placeholders stand for the request's first parameters. An operation with no route is not served. A
    `slow` one may wait for the workspace or run checks. Over HTTP a goal's operation that returns nothing replies
    with the goal's status, and one with a `reply_key` replies with an object that has its result under that key.
    """

    def declare(function: Function) -> Function:
        DECLARED[function] = Operation(function, route, role, slow, reply_key)
        return function

    return declare


class OnGoal:
    """The base of each class of operations on one goal."""

    def __init__(self, session: Session, ref: GoalRef) -> None:
        self.id = ref.goal
        self._session = session
        self._ref = ref

    def __init_subclass__(cls) -> None:
        for member in vars(cls).values():
            if callable(member) and member in DECLARED:
                DECLARED[member].subject = cls

    def _write(self, command: "Command", key: str | None) -> "Receipt":
        request = Key.of(key, type(command).__name__, self.id, command)
        return self._session.journal(self._ref).write_as_owner(command, request)


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    known = dict(zip(names[code.co_argcount - len(defaults) :], defaults, strict=False))
    known |= function.__kwdefaults__ or {}
    return [
        Parameter(name, function.__annotations__.get(name), known.get(name, NODEFAULT), place < code.co_argcount)
        for place, name in enumerate(names)
    ]


def arguments_from(given: Mapping[str, object], parameters: list[Parameter]) -> dict[str, object]:
    arguments = {}
    for parameter in parameters:
        if made := parameter.mark(MadeBy):
            arguments[parameter.name] = made.make(**arguments_from(given, parameters_of(made.make)))
        elif parameter.name in given:
            arguments[parameter.name] = given[parameter.name]
    return arguments


def parts_of(annotation: object) -> Iterator[object]:
    """An annotation, and all the types, marks and literal values inside it."""
    yield annotation
    for inner in get_args(annotation):
        yield from parts_of(inner)


def _spread(parameter: Parameter) -> list[Parameter]:
    made = parameter.mark(MadeBy)
    return parameters_of(made.make) if made else [parameter]
