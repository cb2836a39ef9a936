"""What taking our entries out cannot tell: which files and folders we made, and how an empty table was written.

Our entries are known by their own shape, so a lost receipt only leaves empty files and folders behind.
"""

import hashlib

import msgspec


class Mend(msgspec.Struct):
    """From a file with our entries taken out, back to its first bytes."""

    digest: str
    start: int
    end: int
    text: str

    @classmethod
    def between(cls, bare: str, original: str) -> "Mend":
        start = _shared(bare, original)
        tail = _shared(bare[start:][::-1], original[start:][::-1])
        return cls(_digest(bare), start, len(bare) - tail, original[start : len(original) - tail])

    def applied(self, bare: str) -> str:
        return bare[: self.start] + self.text + bare[self.end :] if _digest(bare) == self.digest else bare


class Receipt(msgspec.Struct):
    files: list[str] = []
    folders: list[str] = []
    mends: dict[str, Mend] = {}

    @classmethod
    def read(cls, text: str | None) -> "Receipt":
        try:
            return msgspec.json.decode(text or "{}", type=cls)
        except msgspec.DecodeError:
            return cls()

    def written(self) -> str | None:
        return None if self == Receipt() else msgspec.json.encode(self).decode()

    def forget(self, file: str) -> None:
        self.files = [each for each in self.files if each != file]
        self.mends.pop(file, None)


def _shared(one: str, other: str) -> int:
    """The length of the opening that both have."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
