"""A bound on the whole of a network call. A socket's timeout covers neither a name look-up nor a trickling answer."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def within(timeout_s: float, call: Callable[[], T]) -> T:
    """The call's result or its error, or else `TimeoutError`. A late call is left to end by itself."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()  # an executor's thread would hold up the exit
    return outcome.result(timeout_s)
