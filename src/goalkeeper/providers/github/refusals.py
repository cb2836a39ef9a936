"""Reading an answer that says no."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

import msgspec

from goalkeeper.providers.base import ProviderError
from goalkeeper.providers.github import failures, wire
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.token import how_to_sign_in
from goalkeeper.workspace.remote import WORKFLOW_HINT, WORKFLOW_REFUSAL

if TYPE_CHECKING:
    from httpx import Response

LONGEST_WAIT_S = 24 * 3600
_AS_STATUS = {"RATE_LIMITED": 429, "RATE_LIMIT": 429, "NOT_FOUND": 404, "FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403}


def complaint_in(body: bytes) -> wire.Problem:
    try:
        refusal = msgspec.json.decode(body, type=wire.Refusal)
    except (ValueError, RecursionError):
        return wire.Problem()
    details = (error if isinstance(error, str) else error.message for error in refusal.errors)
    return wire.Problem(": ".join(filter(None, [refusal.message, *details])))


def failure_of(
    response: "Response", problem: wire.Problem, address: Address, redact: Callable[[str], str], now: datetime
) -> ProviderError:
    status = _AS_STATUS.get(problem.type, 502) if response.status_code == 200 else response.status_code  # GraphQL
    said = re.sub(r"[^ -~]+", " ", redact(problem.message))[:300].rstrip(". ")
    what = f"{response.request.method} {response.url.path}"
    message = f"{address.host} answered {what} with {response.status_code}{': ' if said else ''}{said}."
    headers = response.headers
    limited = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0" or "rate limit" in said
    if status == 429 or (status == 403 and limited):
        wait_s = min(max(1, _time_to_wait_s(headers, now)), LONGEST_WAIT_S)
        return failures.RateLimited(f"The rate limit of {address.host} is reached.", now, wait_s, may_have_acted=False)
    if status == 401:
        message = f"{address.host} does not accept the token, which may have expired."
        return failures.BadToken("bad_github_token", message, how_to_sign_in(address))
    if status == 403:
        hint = WORKFLOW_HINT if WORKFLOW_REFUSAL.search(said) else "Give the token that permission."
        if what.endswith("/check-runs"):
            hint += " GitHub has none for a fine-grained token: use a classic one, or `gh auth login`."
        return failures.NoPermission("github_forbidden", message, hint)
    if status in (404, 410, 451):
        return failures.NotFound("github_not_found", message, "Check the address, and that the token may see it.")
    if status >= 500 or status == 408:
        return failures.Passing(message, now)
    if status == 409 and what.endswith("/merge"):
        return failures.HeadMoved("head_moved", message, "The new commit needs its own approval.")
    return failures.Rejected("github_rejected", message, f"See {address.url}.")


def _time_to_wait_s(headers: Mapping[str, str], now: datetime) -> float:
    """Read the headers in the order of GitHub's guide. The reset is read by GitHub's clock, since ours may differ."""
    try:
        if "retry-after" in headers:
            return int(headers["retry-after"])
        if headers.get("x-ratelimit-remaining") == "0":
            their_time = parsedate_to_datetime(headers["date"]) if "date" in headers else now
            return int(headers["x-ratelimit-reset"]) - their_time.timestamp() + 1
    except (KeyError, ValueError):
        pass
    return 60
