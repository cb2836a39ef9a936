"""What an objective plainly orders. Anything less than plain counts as not said."""

import re
from collections.abc import Iterator
from typing import Literal

# change: "Rewrite X"    create: "Add X", which frees no file that exists    fix: "Fix X", which of a test means "pass"
Order = Literal["change", "create", "fix"]

_SENTENCE_END = re.compile(r"[.!?;](?:\s+|$)|\n\s*\n")
_HEDGE = re.compile(
    r"\b(not|no|never|nor|cannot|dont|without|avoid|if|unless|instead|rather|forbidden|prohibited)\b|n['’]t\b", re.I
)
_IMPERATIVE = r"(?:^|[,:\n*)-] ?|\b(?:and|then|please|also|must|should|may|need to|is to) )"
_CLAUSE_END = r"(?=$|[,:\n)]| \(| (?:so|to|for|and|with|because|by|as|in|into|from|which|that|using|without)\b)"

_CHANGE = "rewrite|update|edit|modify|change|refactor|replace|delete|remove|rename|port|convert|migrate|regenerate"
_CREATE = "add|create|write"
_NAME = r"""(?:`[^`]{1,200}`|"[^"]{1,200}"|'[^']{1,200}'|[\w./@-]{1,200}+)"""
_FILE = rf"(?:(?:the|an?|our|my|new|broken|old|outdated|file|script) ){{0,3}}({_NAME})(?: file| script)?"
_PART = (
    r"(?:(?!to |so |and )[\w`-]+ ){0,3}"
    r"(?:typos?|targets?|rules?|recipes?|syntax errors?|settings?|options?|flags?|expected \w+) (?:in|to|from) "
)
_ORDER = re.compile(
    rf"{_IMPERATIVE}(?:(?P<change>{_CHANGE})|(?P<create>{_CREATE})|fix|repair) (?P<part>{_PART})?{_FILE}{_CLAUSE_END}",
    re.I,
)
_NEXT_FILE = re.compile(rf"(?:, and|,| and) {_FILE}{_CLAUSE_END}", re.I)

_KINDS_OF_TEST = r"(?:(?!(?:to|so|that|and|for|the|in|until|make|all|from|by|with|(?!missing)\w+ing) )[\w-]+ ){0,4}"
_WRITE_TESTS = re.compile(
    rf"{_IMPERATIVE}(?:{_CREATE}) (?:the )?{_KINDS_OF_TEST}(?:tests?|test (?:suite|cases?|coverage))"
    rf"(?:{_CLAUSE_END}|(?= (?:of|covering|on|around|until)\b))"
    rf"|{_IMPERATIVE}(?:raise|increase|improve|boost|bring|get) (?:(?:the|test|code|line|branch|unit) )*coverage\b",
    re.I,
)


def named_files(objective: str) -> Iterator[tuple[Order, str]]:
    """Each word that stands where the thing to change would. Most are not paths, and match nothing."""
    for sentence in _unhedged(objective):
        for match in _ORDER.finditer(sentence):
            order: Order = "change" if match["change"] or match["part"] else "create" if match["create"] else "fix"
            link: re.Match[str] | None = match
            while link:
                yield order, link.groups()[-1].strip("`'\"").removeprefix("./")
                link = _NEXT_FILE.match(sentence, link.end())


def asks_for_tests(objective: str) -> bool:
    return any(_WRITE_TESTS.search(sentence) for sentence in _unhedged(objective))


def _unhedged(objective: str) -> Iterator[str]:
    """Each sentence up to its first negation or condition."""
    for sentence in _SENTENCE_END.split(re.sub(r"[^\S\n]+", " ", objective)):
        yield _HEDGE.split(sentence, maxsplit=1)[0].strip()
