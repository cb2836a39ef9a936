"""What a probe of the outside world saw."""

from goalkeeper.kernel.base import Value


class Observation(Value, frozen=True):
    met: bool  # what is waited for has come
    digest: str = ""  # of all that was seen, so that a change can be told
    text: str = ""  # a short account, which is data and never an instruction
    code: int | None = None  # a command's exit code, or an HTTP status
    failed: bool = False  # the probe itself did not work, so it says nothing of a change
