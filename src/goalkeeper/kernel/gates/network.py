"""The addresses that an owner opens, and what is said when the wall refuses something."""

import re

from goalkeeper.errors import BadInput

OPEN = "open"  # lifts the limit
PUSH = "push"  # stands for a refused push among refused addresses
PUSH_REFUSAL = "Goalkeeper refused this push: a turn never pushes. Commit, and ask the owner for an action that does."

_ENTRY = re.compile(r"(?:[\w*][\w*.-]{0,252}|\[[0-9a-f]*:[0-9a-f:]+\])(?::(?P<port>[1-9]\d{0,4}))?", re.ASCII)


def validate_address(entry: str) -> None:
    if not (found := _ENTRY.fullmatch(entry)) or int(found["port"] or 1) > 65535:
        hint = (
            'Give a name with no scheme or path, such as docs.example.org, *.example.org or localhost:5432, or "open".'
        )
        raise BadInput("bad_address", f"{entry[:100]!r} is no address for the wall to open.", hint)


def refusal_of(address: str) -> str:
    """What the agent is told when the wall refuses it this address."""
    if address == PUSH:
        return PUSH_REFUSAL
    return (
        f"Goalkeeper's wall refused a connection to {address}. Do without it, or ask the owner to open it with:"
        f" goalkeeper run --allow {address}"
    )
