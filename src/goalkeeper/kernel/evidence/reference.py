"""Evidence other than a verdict: a reference to something that was found to exist, and its hash."""

from typing import Literal

from goalkeeper.kernel.base import Value

ReferenceKind = Literal["commit", "file", "url", "ci", "check", "turn", "owner"]


class Reference(Value, frozen=True):
    kind: ReferenceKind
    target: str  # in full: a commit's whole id, a path with its lines, a URL
    digest: str  # the SHA-256 of what was there
    detail: str = ""  # one line: a commit's subject, a CI run's conclusion

    def __str__(self) -> str:
        return f"{self.kind}:{self.target} sha256:{self.digest[:12]}"
