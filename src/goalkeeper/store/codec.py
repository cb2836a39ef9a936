"""JSON for everything that is stored."""

from typing import TypeVar

import msgspec

T = TypeVar("T")

_encoder = msgspec.json.Encoder()


def encode(value: object) -> str:
    try:
        return _encoder.encode(value).decode()
    except UnicodeEncodeError:
        import json  # A file name that is not UTF-8 holds lone surrogates, which only this encoder escapes.

        return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def decode(text: str | bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        import json

        return msgspec.convert(json.loads(text), kind, str_keys=True)


def digest(content: bytes) -> str:
    import hashlib  # it loads OpenSSL, which a command that only reads never needs

    return hashlib.sha256(content).hexdigest()
