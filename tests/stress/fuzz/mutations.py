"""Edits that keep most of a file's shape, so that they get past its syntax to the code that uses its values."""

import re
from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
_VALUE = re.compile(rb'"(?:[^"\\\n]|\\.)*"(?!:)|(?<![\w"-])(?:\d[\w:.+-]*|true|false|null)|\[[^\[\]\n]*\](?!\n\w)')
_NUMBER = re.compile(rb"\d+")
_NUMBERS = [
    b"0",
    b"1",
    b"59",
    b"9999",
    b"1" + b"0" * 12,
    b"9" * 19,
    b"9" * 400,
    b"9" * 5000,
    "٣".encode(),
    "²".encode(),
]
_VALUES = [
    *_NUMBERS, *b"-1 0.0000001 1e11 1e308 1e999 nan inf true null [] {} [[]] [null] {a=1} 1979-05-27 07:32:00".split(),
    *b'"" "-" "." ".." "/" "*" "**" "[" "(" "inf" "nan" "1e9d" "0s" "\\n" "\\u0000" "\\ud800" "\\u001b[2J"'.split(),
    *b"0001-01-01T00:00:00+23:59 9999-12-31T23:59:59-23:59 2030-01-01T00:00:00".split(),
    b'"0001-01-01T00:00:00+23:59"', b'"9999-12-31T23:59:59Z"', b'" "', b'"\xff"', '"é🙂\u2028"'.encode(),
    b'"' + b"x" * 300 + b'"', b"[" * 1100 + b"]" * 1100,
]  # fmt: skip


def samples_of(target):
    return [path.read_bytes() for path in sorted(SAMPLES.glob(f"{target}[.-]*"))]


def mutated(data, random):
    for _ in range(random.choice((1, 1, 1, 2, 4))):
        data = random.choice((_new_value, _new_value, _new_value, _new_number, _new_lines, _new_bytes))(data, random)
    return data


def _swapped(data, random, pattern, others):
    if not (found := list(pattern.finditer(data))):
        return data
    old, new = random.choice(found), random.choice(others if random.random() < 0.8 else [each[0] for each in found])
    return data[: old.start()] + new + data[old.end() :]


def _new_value(data, random):
    return _swapped(data, random, _VALUE, _VALUES)


def _new_number(data, random):
    return _swapped(data, random, _NUMBER, _NUMBERS)


def _new_lines(data, random):
    lines = data.split(b"\n")
    place = random.randrange(len(lines))
    lines[place : place + random.randint(0, 3)] = random.choices(lines, k=random.randint(0, 1))
    return b"\n".join(lines)


def _new_bytes(data, random):
    place = random.randint(0, len(data))
    rest = random.choice((data[place:], data[place + 1 :], b""))
    return data[:place] + random.choice((random.randbytes(1), b"\r", b"\0", b"    ", b"\xef\xbb\xbf", b"")) + rest
