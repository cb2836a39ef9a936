"""The errors that every door reports the same way: a code, the cause and the next step."""


class GoalkeeperError(Exception):
    exit_code = 1

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"


class BadInput(GoalkeeperError):
    """The request cannot be understood or carried out as written. Nothing was changed."""

    exit_code = 2


class NeedsOwner(GoalkeeperError):
    """Work cannot go on until a person decides or repairs something."""

    exit_code = 3


class Refused(GoalkeeperError):
    """The request was understood, and the rules do not allow it."""

    exit_code = 6


class StoreError(GoalkeeperError):
    """The state folder is unreachable, full or damaged."""

    exit_code = 7


class Interrupted(GoalkeeperError):
    """The owner stopped a check, so it has no verdict."""

    exit_code = 130

    def __init__(self, message: str = "Stopped, and nothing is lost.") -> None:
        super().__init__("interrupted", message, "The same command takes it up again.")


class OutOfBudget(GoalkeeperError):
    exit_code = 4


class NothingToDo(GoalkeeperError):
    """There is no work to hand out just now."""

    exit_code = 5


class Tolerating:
    """Like `contextlib.suppress`, for the errors that have one of these codes."""

    def __init__(self, *codes: str) -> None:
        self._codes = codes

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        return isinstance(error, GoalkeeperError) and error.code in self._codes
