"""A provider calls one outside system. It is given no store, so it can only say what it saw."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from goalkeeper.errors import BadInput, NeedsOwner
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.gates.monitor import Observation

Seen = TypeVar("Seen")


class Surroundings(NamedTuple):
    """What a provider is made from. It lasts as long as the runner holds the goal's workspace, or longer."""

    folder: Path
    env: Mapping[str, str]
    now: Callable[[], datetime]


class Query(Value, Generic[Seen], frozen=True):
    """Something to look at. `Seen` is the type of the answer."""

    provider: ClassVar[str]


class Effect(Value, frozen=True):
    """A change to the outside world."""

    provider: ClassVar[str]
    repeatable: ClassVar[bool] = False  # the outside system itself keeps a second try from doing it twice


class Provider(Protocol):
    def observe(self, query: Query[Seen]) -> Seen:
        """Answer a query, and change nothing."""

    def act(self, effect: Effect, marker: str) -> None:
        """Try once, and leave `marker` on what is made. Returning does not say that it happened."""

    def read_back(self, effect: Effect, marker: str) -> Observation:
        """Look for the effect. The observation is met once it can be seen, and its text says where."""


def not_offered(request: "Query[Any] | Effect") -> BadInput:
    problem = f"The provider `{request.provider}` has no {type(request).__name__}."
    return BadInput("not_offered", problem, "Update the package that asks for it.")


class ProviderError(NeedsOwner):
    """The outside system failed or refused. With `retry_at` it is expected to pass, and the owner is not asked."""

    def __init__(
        self, code: str, message: str, hint: str, *, retry_at: datetime | None = None, may_have_acted: bool = False
    ) -> None:
        super().__init__(code, message, hint)
        self.retry_at = retry_at and retry_at.astimezone(UTC)  # one with no zone is in local time
        self.may_have_acted = may_have_acted  # a timeout or a 5xx, as against a plain refusal


def failure(text: str) -> Observation:
    return Observation(False, digest_of(b"failed"), text, failed=True)


def digest_of(*parts: bytes) -> str:
    return sha256(b"\0".join(parts)).hexdigest()
