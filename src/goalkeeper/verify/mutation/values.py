"""A wrong value that still looks like the right one."""

import re
from string import ascii_lowercase, ascii_uppercase, digits

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_OPPOSITES = {"true": "false", "false": "true", "yes": "no", "no": "yes", "on": "off", "off": "on"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CYCLES = (digits, "abcdef", ascii_lowercase[6:], "ABCDEF", ascii_uppercase[6:])  # hexadecimal stays hexadecimal
_NEXT = {old: new for cycle in _CYCLES for old, new in zip(cycle, cycle[1:] + cycle[0], strict=True)}
_ESCAPE_OR_CHARACTER = re.compile(r"^\w+://|\\(?:u\w{4}|U\w{8}|x\w\w|.)|&#?\w+;|(\w)")
_LONGEST_NUMBER = 100


def wrong(value: str, *, quoted: bool) -> tuple[str, str]:
    """Another value of the same type, and the name of that type."""
    if not quoted and value.lower() in _OPPOSITES:
        return opposite(value), "boolean"
    if len(value) < _LONGEST_NUMBER and re.fullmatch(NUMBER, value, re.ASCII):
        return other_number(value), "string" if quoted else "number"
    if _DATE.match(value):  # 400 years on, a 29 February is still there
        return f"{(int(value[:4]) + (400 if value[5:10] == '02-29' else 1)) % 10_000:04}{value[4:]}", "date"
    return scrambled(value), "string"


def other_number(number: str) -> str:
    """Distinct ids stay distinct. A fraction moves by more than any tolerance, and stays between 0 and 1."""
    if number.lstrip("+-").isdigit():
        return str(int(number) + 1).zfill(len(number) if number.startswith("0") else 0)
    half = float(number) / 2
    text = repr(half if 0 < abs(half) < float("inf") else 0.5)
    return text if "." in text else text.replace("e", ".0e")  # YAML takes 5e-07 for a string


def opposite(word: str) -> str:
    other = _OPPOSITES[word.lower()]
    return other.upper() if word.isupper() else other.title() if word.istitle() else other


def scrambled(text: str) -> str:
    """Other letters and digits, with the same length, case, punctuation and escapes."""
    return _ESCAPE_OR_CHARACTER.sub(lambda found: _next(found[1]) if found[1] else found[0], text)


def _next(character: str) -> str:
    if character.isascii():
        return _NEXT.get(character, character)
    neighbour = chr(ord(character) ^ 1)
    return neighbour if neighbour.isalpha() else character
