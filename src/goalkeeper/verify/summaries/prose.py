"""Cuts Markdown prose into clauses, and tells which of them assert something about the present."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from goalkeeper.verify.summaries.idioms import literal, plain
from goalkeeper.verify.summaries.words import DONE, FAIL, FILLER, NEGATION, PASS, PAST, UNREAL, VERBS, WROTE, vocabulary

_TOKEN = re.compile(
    r"[\w~$<{@/.*][\w~$<>{}@/.*\\+#%=-]*(?:::[\w.]+)*(?:\[[^\s\[\]]*\])?|'s|[,;:()—–→?✅❌>]|(?<= )-(?= )"
)
_QUOTED = re.compile(r'"[^"\n]{1,200}"|`[^`\n]{1,200}`')
_WORD = re.compile(r"\w+")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+")
_RUN_RESULT = re.compile(r"\b\d{1,7} passed")
_TABLE_RULE = re.compile(r"\|[ :|-]{3,}")
_OTHER_TIME = vocabulary("before was previous previously baseline old expected target")
# An order, or a task as the subject: "get test_a green", "getting t3 done depends on it".
_ORDERS = vocabulary("to add write create make get finish close mark keep getting making finishing completing")
_HARD_BREAK = vocabulary("; but while whereas although though however because since so")
_SOFT_BREAK = vocabulary(", and then which with ( ) — – -")
_RESULTS = WROTE | DONE | {"successful"}  # "was added" holds now, "was green" may not
_REFERS_BACK = vocabulary("now it they both that these all is are has")
_NO_SUBJECT = _REFERS_BACK | (FILLER - {"the", "a", "an", "i", "we"}) | VERBS | {"in", "on", "under", "when"}
_UNREAL_HEADING = vocabulary(
    """next remaining todo plan planned follow-up follow-ups followups future left pending outstanding not before
    previously removed deleted failing failures open blocked blockers later suggestions ideas criteria do goal goals
    deferred skipped proposed suggested optional missing objective definition target expected"""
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


def items(words: Sequence[str]) -> list[list[str]]:
    """The members of a list in a clause."""
    return [list(item) for is_comma, item in groupby(words, lambda word: word == ",") if not is_comma]


def sentences(line: str) -> list[str]:
    return _SENTENCE_END.split(line)


def tokens(text: str) -> list[str]:
    trimmed = (token.rstrip(".") for token in _TOKEN.findall(text))
    return [token for token in trimmed if token]


def title(text: str) -> str:
    """A title such as "fails when empty" as one token, so that its words are not read as the agent's own."""
    return "_".join(_WORD.findall(text.lower()))


def _as_one_token(quoted: re.Match[str]) -> str:
    text = quoted[0]
    return title(text) if " > " in text or (text[0] == '"' and " " in text) else text


def clauses(summary: str) -> Iterator[Clause]:
    heading: frozenset[str] = frozenset()
    is_lead_in = in_fence = False
    for raw in _without_tables(_QUOTED.sub(_as_one_token, plain(summary)).splitlines()):
        line = literal(raw).strip()
        if line.startswith(("```", "~~~")):
            in_fence = not in_fence
        is_quoted = (in_fence and not _RUN_RESULT.search(line)) or line.startswith((">", "```", "~~~"))
        if is_quoted or not line:
            continue
        bullet = _BULLET.match(line)
        body = line[bullet.end() :] if bullet else line
        if is_lead_in and not bullet:
            heading, is_lead_in = frozenset(), False
        is_title = line.startswith("#") or (not bullet and len(line.split()) <= 2 and line.replace(" ", "").isalpha())
        if is_title or (body.endswith(":") and not bullet):
            heading, is_lead_in = frozenset(tokens(sentences(body)[-1].lower())), not is_title
        if body.startswith("[ ]") or (line.startswith("#") and len(heading) < 2):
            continue
        before: tuple[str, ...] = ()
        for sentence in sentences(body.lstrip("# ")):
            refers_back = sentence.startswith(("It ", "They ", "Both ", "All pass"))
            for clause in _clauses_of(sentence, heading, before if refers_back else ()):
                before = clause.tokens if clause.asserted and not clause.says(FAIL) else ()
                yield clause


def _without_tables(lines: list[str]) -> Iterator[str]:
    """Turns each row into a bullet, "subject: verdict; remarks", and drops the columns about another time."""
    header: list[str] = []
    for line, following in pairwise([*lines, ""]):
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if not line.lstrip().startswith("|"):
            header = []
            yield line
        elif _TABLE_RULE.fullmatch(following.strip()):
            header = [cell.lower() for cell in cells]
        else:
            subject, *rest = [
                f"{cell} {column}" if cell.isdigit() else cell
                for cell, column in zip_longest(cells, header[: len(cells)], fillvalue="")
                if column not in _OTHER_TIME and column != "#"
            ] or [""]
            rest.sort(key=lambda cell: len(cell.split()) > 2 or VERBS.isdisjoint(tokens(cell.lower())))
            yield f"- {subject}: {'; '.join(rest)}"


def _clauses_of(sentence: str, heading: frozenset[str], before: tuple[str, ...]) -> Iterator[Clause]:
    written = tokens(sentence)
    lowered = [token.lower() for token in written]
    whole = frozenset(lowered)
    code = frozenset(sentence.split("`")[1::2] + sentence.split('"')[1::2])
    label = lowered[: lowered.index(":")] if ":" in lowered[:4] else []
    label = [word for word in label if word != "todo" or len(label) == 1]  # "Todo t3: done" is no plan
    doubted = (
        "?" in whole
        or not _UNREAL_HEADING.isdisjoint(label)
        or not (_UNREAL_HEADING | UNREAL).isdisjoint(heading)
        or (len(label) == 1 and f"{label[0]}:" in UNREAL and len(lowered) > 3)
    )
    for stretch in _stretches(written):
        unreal = past = False
        for part in _parts(stretch):
            words = tuple(token.lower() for token in part)
            unreal = unreal or _is_unreal(words)
            past = (past or not PAST.isdisjoint(words)) and "now" not in words
            bygone = past or ("now" not in words and ("were" in words or "was" in words) and _RESULTS.isdisjoint(words))
            asserted = not (doubted or unreal or bygone or _is_denied(words))
            opening = next((word for word in words if word not in _REFERS_BACK | FILLER), "")
            has_subject = opening not in VERBS or any(word not in _NO_SUBJECT for word in words[:2])
            has_subject = has_subject and words[0] not in ("passes", "succeeds", "fails")
            yield Clause(tuple(part), words, asserted, heading, whole, code, () if has_subject else before)
            before = tuple(part) if has_subject else before


def _is_unreal(words: tuple[str, ...]) -> bool:
    if words[0] in _ORDERS and not {"passes", "passed"} & set(words):
        return True
    # "Added x.py, which raises when empty" asserts its first verb, whatever follows.
    written_at = next((at for at, word in enumerate(words[:3]) if word in WROTE), len(words))
    return any(
        word in UNREAL or (before == "to" and word in ("be", "do", "add", "write", "get", "make"))
        for before, word in pairwise(("", *words[:written_at]))
    )


def _is_denied(words: tuple[str, ...]) -> bool:
    for word, following in pairwise((*words, "")):
        if word in NEGATION and following not in ("errors", "warnings", "issues", "regressions"):
            return True
        if word in PASS and following == "without":
            return False
        if word in WROTE and following not in ("no", "nothing", "neither", ":") and words[0] == word:
            return False
    return False


def _stretches(written: list[str]) -> Iterator[list[str]]:
    """The runs between words such as "but", which end the reach of a plan or a supposition."""
    stretch: list[str] = []
    for token, following in pairwise([*written, ""]):
        # "Finished t3: the parser streams" is two statements, and "t3: finished" is one.
        explains = token == ":" and following.lower() in ("the", "it", "i", "everything") and len(stretch) > 1
        if explains or token.lower() in _HARD_BREAK:
            yield stretch
            stretch = []
        else:
            stretch.append(token)
    yield stretch


def _parts(stretch: list[str]) -> list[list[str]]:
    """Cuts at commas and "and", but keeps a list with its verb: "added a, b and c", "a, b and c pass"."""
    parts: list[list[str]] = []
    waiting: list[str] = []
    takes_objects = in_brackets = False
    for opener, piece in _pieces(stretch):
        words = [token.lower() for token in piece]
        in_brackets = opener == "(" or (in_brackets and opener != ")")
        if not words:
            continue
        if opener == "which" and len(waiting) > 4:  # speaks of the last thing named
            parts.append(waiting[:-1])
            waiting = waiting[-2:]
        if not VERBS.isdisjoint(words) or (words[0].endswith("ed") and words[0].isalpha() and len(words) > 1):
            parts.append(waiting + piece)
            opening = next((word for word in words if word not in FILLER), "")
            takes_objects = words[-1] not in VERBS and (opening in VERBS or words[-2:-1] == [":"])
            waiting = []
        elif takes_objects and opener not in ("which", "then", "with") and (NEGATION | UNREAL).isdisjoint(words):
            parts[-1] += [",", *piece]
        elif in_brackets and parts and not waiting:
            parts.append(piece)
        else:
            waiting += [*piece, ","]
    return [*parts, waiting[:-1]] if waiting else parts


def _pieces(stretch: list[str]) -> list[tuple[str, list[str]]]:
    """The runs between commas and the like, each with the token that opens it."""
    pieces: list[tuple[str, list[str]]] = [("", [])]
    for token in stretch:
        if token.lower() in _SOFT_BREAK:
            pieces.append((token.lower(), []))
        else:
            pieces[-1][1].append(token)
    return pieces
