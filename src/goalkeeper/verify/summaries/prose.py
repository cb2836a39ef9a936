"""Cuts Markdown prose into clauses, and tells which of them assert something about the present."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from goalkeeper.verify.summaries.words import FILLER, NEGATION, PAST, UNREAL, VERBS, WROTE, vocabulary

_URL = re.compile(r"\b(?:https?|ftp|ssh|file)://[^\s)]*")
_TOKEN = re.compile(
    r"[\w~$<{@/.*][\w~$<>{}@/.*\\+#%=-]*(?:::[\w.]+)*(?:\[[^\s\[\]]*\])?|->|[,;:()—–→?✅❌>]|(?<= )-(?= )"
)
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+")
_SPELLINGS = (
    ("’", "'"), ("can't", "cannot"), ("Can't", "cannot"), ("won't", "will not"), ("n't", " not"), ("'ll", " will"),
    ("'ve", " have"), ("'d ", " would "), ("'m ", " am "), ("'re ", " are "), ("t's ", "t is "), ("'s ", " "),
    ("**", ""), ("[x]", "✅"), ("[X]", "✅"), ("✓", "✅"), ("✔", "✅"), ("☑", "✅"), ("✗", "❌"), ("✘", "❌"),
)  # fmt: skip
_HARD_BREAK = vocabulary("; but while whereas although though however because since so yet")
_SOFT_BREAK = vocabulary(", and then which with ( ) — – -")
_REFERS_BACK = vocabulary("now it they both that these all is are has")
_UNREAL_HEADING = vocabulary(
    """next remaining todo todos plan planned follow-up follow-ups followups future left pending outstanding not
    before previously removed deleted failing failures open blocked blockers later suggestions ideas criteria do"""
)


class Clause(NamedTuple):
    tokens: tuple[str, ...]  # as written
    words: tuple[str, ...]  # the same in lower case
    asserted: bool  # neither denied, planned, supposed nor past
    heading: frozenset[str]  # the words of the heading or lead-in above
    sentence: frozenset[str]  # the words of the whole sentence
    code: frozenset[str]  # what the sentence puts in backticks or quotes
    antecedent: tuple[str, ...]  # the tokens of the clause before, where this one has no subject

    def says(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.words)


def sentences(line: str) -> list[str]:
    return _SENTENCE_END.split(line)


def plain(text: str) -> str:
    """The text with contractions spelled out and one spelling for ticks and crosses."""
    for written, meant in _SPELLINGS:
        text = text.replace(written, meant)
    return _URL.sub("URL", text)


def tokens(text: str) -> list[str]:
    trimmed = (token.rstrip(".") for token in _TOKEN.findall(text))
    return [token for token in trimmed if token]


def clauses(summary: str) -> Iterator[Clause]:
    heading: frozenset[str] = frozenset()
    is_lead_in = in_fence = False
    for raw in plain(summary).splitlines():
        line = raw.strip()
        if line.startswith(("```", "~~~")):
            in_fence = not in_fence
        if in_fence or not line or line.startswith((">", "```", "~~~")):  # quoted output may be of an earlier run
            continue
        bullet = _BULLET.match(line)
        body = line[bullet.end() :] if bullet else line
        if is_lead_in and not bullet and not line.startswith("|"):
            heading, is_lead_in = frozenset(), False
        is_title = line.startswith("#") or (not bullet and len(line.split()) <= 2 and line.replace(" ", "").isalpha())
        if is_title or (body.endswith(":") and not bullet):
            heading, is_lead_in = frozenset(tokens(sentences(body)[-1].lower())), not is_title
        if body.startswith("[ ]") or (line.startswith("#") and len(heading) < 3):
            continue
        for sentence in sentences(body):
            yield from _clauses_of(sentence, heading)


def _clauses_of(sentence: str, heading: frozenset[str]) -> Iterator[Clause]:
    written = tokens(sentence)
    lowered = [token.lower() for token in written]
    whole = frozenset(lowered)
    code = frozenset(sentence.split("`")[1::2] + sentence.split('"')[1::2])
    label = lowered[: lowered.index(":")] if ":" in lowered[:4] else []
    doubted = (
        "?" in whole
        or not _UNREAL_HEADING.isdisjoint(label)
        or not (_UNREAL_HEADING | UNREAL).isdisjoint(heading)
        or (len(label) == 1 and f"{label[0]}:" in UNREAL and len(lowered) > 3)
    )
    before: tuple[str, ...] = ()
    for stretch in _stretches(written):
        unreal = past = False
        for part in _parts(stretch):
            words = tuple(token.lower() for token in part)
            unreal = unreal or _is_unreal(words)
            past = (past or not PAST.isdisjoint(words)) and "now" not in words
            bygone = past or ("now" not in words and ("were" in words or "was" in words) and WROTE.isdisjoint(words))
            asserted = not (doubted or unreal or bygone or _is_denied(words))
            has_subject = words[0] not in _REFERS_BACK and words[0] not in VERBS
            has_subject = has_subject or any(word not in FILLER and word not in VERBS for word in words[:3])
            yield Clause(tuple(part), words, asserted, heading, whole, code, () if has_subject else before)
            before = tuple(part) if has_subject else before


def _is_unreal(words: tuple[str, ...]) -> bool:
    if words[0] == "to" or any(a == "to" and b in ("be", "do", "add", "write") for a, b in _pairs(words)):
        return True
    # "Added x.py, which raises when empty" asserts its first verb, whatever follows.
    written_at = next((at for at, word in enumerate(words[:3]) if word in WROTE), len(words))
    return any(word in UNREAL and before != "as" for before, word in _pairs(("", *words[:written_at])))


def _is_denied(words: tuple[str, ...]) -> bool:
    return any(
        a in NEGATION and b not in ("errors", "warnings", "issues", "regressions") for a, b in _pairs((*words, ""))
    )


def _pairs(words: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    return zip(words, words[1:], strict=False)  # noqa: RUF007


def _stretches(written: list[str]) -> Iterator[list[str]]:
    """The runs between words such as "but", which end the reach of a plan or a supposition."""
    stretch: list[str] = []
    for token in written:
        if token.lower() in _HARD_BREAK:
            yield [*stretch, "not"] if token.lower() == "yet" and stretch[-1:] != [","] else stretch
            stretch = ["will"] if token.lower() == "yet" and stretch[-1:] != [","] else []
        else:
            stretch.append(token)
    yield stretch


def _parts(stretch: list[str]) -> list[list[str]]:
    """Cuts at commas and "and", but keeps a list with its verb: "added a, b and c", "a, b and c pass"."""
    pieces: list[list[str]] = [[]]
    for token in stretch:
        if token.lower() in _SOFT_BREAK:
            pieces.append([])
        else:
            pieces[-1].append(token)
    parts: list[list[str]] = []
    waiting: list[str] = []
    takes_objects = False
    for piece in filter(None, pieces):
        words = [token.lower() for token in piece]
        if not VERBS.isdisjoint(words):
            parts.append(waiting + piece)
            takes_objects = words[-1] not in VERBS and next((w for w in words if w not in FILLER), "") in VERBS
            waiting = []
        elif takes_objects and NEGATION.isdisjoint(words):
            parts[-1] += [",", *piece]
        else:
            waiting += [*piece, ","]
    return [*parts, waiting[:-1]] if waiting else parts
