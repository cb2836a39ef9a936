"""Where a skip was raised, which tells a test that skips itself from code that dodges its test."""

from __future__ import annotations

import os
from typing import Any

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_latest: list[BaseException] = []


def remember_skips(skip_test: Any) -> None:
    """unittest passes on only the text of a `SkipTest`, so keep the exception as it is made."""

    def remember(self: BaseException, *args: object, **kwargs: object) -> None:
        super(skip_test, self).__init__(*args, **kwargs)
        _latest[:] = [self]

    skip_test.__init__ = remember


def origin_of_reason(reason: str) -> str:
    error = _latest.pop() if _latest else None
    return origin(error) if error and str(error) == reason else ""


def origin(error: BaseException) -> str:
    """The innermost file in the traceback that is not a library's."""
    file = ""
    entry = error.__traceback__
    while entry:
        candidate = entry.tb_frame.f_globals.get("__file__")
        if isinstance(candidate, str) and not _is_library(candidate):
            file = candidate
        entry = entry.tb_next
    return file


def _is_library(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) or "/site-packages/" in file or "/dist-packages/" in file
