"""Making a command of a declared operation. Its arguments and its help follow from the declaration."""

import argparse
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar, get_args, get_origin

from msgspec import NODEFAULT

from goalkeeper.api.operation import DECLARED, FromText, OnGoal, Operation, Parameter, parts_of
from goalkeeper.cli.verb import Verb, parsed_by

if TYPE_CHECKING:
    from goalkeeper.views.status import Status

Reply = TypeVar("Reply")


class Bound(Verb):
    """Performs one operation and presents its reply. `command_for` and `binds` make the subclasses."""

    operation: ClassVar[Operation]
    flags: ClassVar[Callable[[argparse.ArgumentParser], object] | None] = None  # adds what only the command line has

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        add_parameters(parser, cls.operation.request)
        if cls.flags:
            cls.flags(parser)

    def execute(self) -> int:
        return self.present(self.perform()) or 0

    def perform(self) -> Any:
        given = given_in(self.args, self.operation.request)
        return self.operation.perform(self.subject, given, self.args.key if self.writes else None)

    def present(self, reply: Any) -> int | None:
        """Shows the reply, and returns the exit code if that is not 0."""
        raise NotImplementedError

    @cached_property
    def subject(self) -> Any:
        kind = self.operation.subject
        return kind(self.session, self.ref) if issubclass(kind, OnGoal) else self.session

    def status(self) -> "Status":
        status: Status = self.subject.status()
        return status


def command_for(function: Callable[..., object], base: type[Bound] = Bound, **members: object) -> type[Bound]:
    """The command that performs this operation. `members` replace attributes of `base`."""
    operation = DECLARED[function]
    implied = {
        "__doc__": function.__doc__,
        "operation": operation,
        "of_goal": issubclass(operation.subject, OnGoal),
        "writes": operation.takes_key or base.writes,
        "narrates": operation.slow,
    }
    return type(operation.name, (base,), implied | members)


def binds(
    function: Callable[..., Reply], base: type[Bound] = Bound, **members: object
) -> Callable[[Callable[[Bound, Reply], int | None]], type[Bound]]:
    """A decorator that turns a function which presents the operation's reply into the operation's command."""
    return lambda present: command_for(function, base, present=present, **members)


def add_parameters(parser: "argparse._ActionsContainer", parameters: Iterable[Parameter]) -> None:
    for parameter in (each for each in parameters if each.arg.has_flag):
        arg, written, is_required = parameter.arg, parameter.mark(FromText), parameter.default is NODEFAULT
        options: dict[str, Any] = {"help": arg.help, "metavar": arg.metavar}
        if written:
            options["type"] = parsed_by(written.parse)
        generics = {get_origin(part): get_args(part) for part in parts_of(parameter.annotation)}
        options["choices"], is_list = generics.get(Literal), tuple in generics
        if parameter.is_positional and not arg.flag:
            parser.add_argument(parameter.name, nargs="*" if is_list else None if is_required else "?", **options)
        elif parameter.default is False:
            parser.add_argument(parameter.flag, dest=parameter.name, action="store_true", help=arg.help)
        else:
            if is_list:
                options |= {"action": "extend", "nargs": "+"} if arg.several else {"action": "append"}
                options["help"] += "; may be repeated"
            options["metavar"] = arg.metavar or (written and written.metavar)
            parser.add_argument(parameter.flag, dest=parameter.name, required=is_required, **options)


def given_in(args: argparse.Namespace, parameters: Iterable[Parameter]) -> dict[str, object]:
    values = {parameter.name: getattr(args, parameter.name, None) for parameter in parameters}
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in values.items() if value is not None
    }
