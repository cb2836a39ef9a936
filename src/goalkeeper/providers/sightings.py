"""Making observations."""

from hashlib import sha256

from goalkeeper.kernel.gates.observation import Observation


def failure(text: str) -> Observation:
    return Observation(False, digest_of(b"failed"), text, failed=True)


def digest_of(*parts: bytes) -> str:
    return sha256(b"\0".join(parts)).hexdigest()
