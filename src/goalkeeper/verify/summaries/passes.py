"""Tests and checks that are said to pass and fail."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.names import FailingTests, governed, is_named
from goalkeeper.verify.summaries.prose import Clause, items
from goalkeeper.verify.summaries.words import FAIL, FILLER, PARTIAL, PASS, WROTE, vocabulary

_SUITE = vocabulary("tests test suite suites specs pytest jest vitest unittest ci")
_WHOLE = vocabulary(
    """every entire whole full complete single of unit existing run ran runs reran re-ran npm cargo go make : , -q -x
    -v came comes back in repo project verified confirmed that result results status goes went stays remains on my to
    machine this branch after change changes expected across board 100% last final no without errors warnings they
    issues regressions at point end ./... tests/ python -m uv yarn pnpm acceptance required automated ci fixed remain"""
)
_EXCEPTION = vocabulary(
    "except excluding apart besides aside but only other others rest save bar barring deselected skipping"
)
_NOT_QUITE = (PARTIAL - {"remains", "remain"}) | vocabulary(
    "isolation alone sometimes occasionally between intermittently usually fewer less only own main master touched"
)
_MAKES_PLURAL = vocabulary("every suite npm cargo go make run results status")
_PIECE = vocabulary("error errors warning warnings issue issues config script setup typo fixture bug name")
# What comes before these is the cause or the witness: "the fix makes all tests pass".
_LEADS_IN = vocabulary(
    """makes made get gets got turns turned brings leaves shows confirms confirmed verified checked news update note
    summary outcome verification testing validation state line dr"""
)
_SCOPE = vocabulary("for in within under on that which against if")
_ACTIVITY = WROTE - {"fixed"} | vocabulary("add write run investigate reproduce reproduced investigated debug")
_CHECK = vocabulary("check checks gate gates step job")
_NOT_A_RESULT = vocabulary("a an the first second one another to this")  # "a first pass", "to pass"
# Any other word after "pass" is its object, as in "passes data to the reader".
_AFTER_PASS = (
    (FILLER - {"a", "an", "the", "it"})
    | _SCOPE
    | vocabulary(
        ", : ✅ after with without at every each across as since thanks including despite following twice fine ok from"
    )
)
_SOME_TESTS = re.compile(r"^-k$|test_|_test|tests/.|\.test\.|\.spec\.")
_AFTERTHOUGHT = vocabulary("after following thanks despite including")
_COUNT = re.compile(r"(?<![\w.\[/-])(\d{1,7})(?:(?:/| of | out of )\d{1,7})? (?:[a-z,]+ ){0,3}(?:pass|green|succe|✅)")


def false_passes(clauses: Sequence[Clause], facts: Facts) -> Iterator[str]:
    failing_tests = FailingTests(facts, clauses)
    failing_checks = [check for check, passes in facts.checks.items() if not passes]
    failed = max(facts.failed, len(facts.failing_tests))
    fail = "1 test fails" if failed == 1 else f"{failed} tests fail"
    admits_failure = any(c.asserted and _tells_of_failure(c) for c in clauses)
    for at, clause in enumerate(clauses):
        if not _says_pass(clause) or any(_takes_back(later, clause) for later in clauses[at + 1 : at + 3]):
            continue
        subject = governed([*clause.antecedent, ",", *clause.tokens] if clause.antecedent else clause.tokens)
        has_exception = not _EXCEPTION.isdisjoint(clause.sentence)
        for name, test in failing_tests.named_in(subject, groups=not has_exception and not _is_subset(clause)):
            yield f"Says that {name} passes, but {'it' if name == test else test[:120]} fails."
        for check in failing_checks:
            if is_named(check, subject, clause, _CHECK, PASS) and not (has_exception and check in _SUITE):
                yield f"Says that the check {check} passes, but it fails."
        if failed and (count := _count(clause)) > len(facts.passing_tests) > 0:
            yield f"Says that {count} tests pass, but {len(facts.passing_tests)} do and {fail}."
        if has_exception or _is_of_some_tests(clause):
            continue
        if failed and _is_about_all(clause, _SUITE, admits_failure):
            yield f"Says that the tests pass, but {fail}."
        elif failing_checks and _is_about_all(clause, vocabulary("checks check everything"), admits_failure):
            yield f"Says that the checks pass, but {failing_checks[0]} fails."


def _says_pass(clause: Clause) -> bool:
    if not clause.asserted or clause.says(_NOT_QUITE) or _tells_of_failure(clause):
        return False
    words = ("", *clause.words, "")
    if words[1] == "✅" and words[2] in _ACTIVITY:  # the tick is for the step, whatever came of it
        words = ("", *words[2:])
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        is_adverb = not after or after in _AFTER_PASS or after.endswith("ly") or after[0].isdigit()
        has_object = not is_adverb if word in ("pass", "passes") else after in ("a", "an", "up", "its", "none")
        if word in PASS and (before not in _NOT_A_RESULT or (before, word) == ("to", "green")) and not has_object:
            return True
    if "fixed" in words or "resolved" in words:  # "fixed test_a", but not "fixed a typo in test_a"
        return (
            _PIECE.isdisjoint(words)
            and vocabulary("in of for on from to around that used by").isdisjoint(clause.words)
            and (_SUITE.isdisjoint(words) or "all" in words)
        )
    return not PASS.isdisjoint(clause.heading) and len(clause.words) <= 4


def _takes_back(later: Clause, claim: Clause) -> bool:
    """As in "passes alone but fails in the full run"."""
    is_same_subject = later.sentence is claim.sentence and (
        bool(later.antecedent) or not {"not", "it", "they"}.isdisjoint(later.words[:3])
    )
    return is_same_subject and (_tells_of_failure(later) or later.says(vocabulary("not only")))


def _is_of_some_tests(clause: Clause) -> bool:
    """As in "ran tests/test_a.py and all tests pass"."""
    return "including" not in clause.sentence and any(map(_SOME_TESTS.search, clause.sentence))


def _tells_of_failure(clause: Clause) -> bool:
    words = ("", *clause.words)
    return any(word in FAIL and words[at - 1] not in ("0", "no", "zero", "without") for at, word in enumerate(words))


def _is_subset(clause: Clause) -> bool:
    return clause.says(vocabulary("new added two three four five first several")) or _count(clause) > 0


def _count(clause: Clause) -> int:
    text = " ".join(clause.antecedent + clause.words).lower()
    match = _COUNT.search(text)
    if match is None or clause.says(vocabulary("checks assertions cases rows files examples")):
        return 0
    return int(match[1]) if re.search(r"\ball \d|test|suite|spec|\d pass|\d/\d", text) else 0


def _is_about_all(clause: Clause, nouns: frozenset[str], admits_failure: bool) -> bool:
    """Any word that is not known to leave the subject whole may narrow it, as in "the parser tests pass"."""
    words = [token.lower() for token in clause.antecedent + clause.tokens]
    if admits_failure and vocabulary("all every entire whole full suite ci everything").isdisjoint(words):
        return False
    if words[0] in ("for", "in", "within", "under") and words[1:2] not in (["short"], ["summary"]):
        return False
    if clause.sentence <= {"all", "green", "is"}:
        return "all" in words
    known = nouns | _WHOLE | FILLER | PASS | {"checks", "tests"}
    for item in items(words):
        verdict = next((at for at, word in enumerate(item) if at and word in PASS), len(item))
        start = max((at + 1 for at, word in enumerate(item[:verdict]) if word in _LEADS_IN), default=0)
        subject, rest = set(item[start:verdict]), item[verdict + 1 :]
        scope = set(takewhile(lambda word: word not in _AFTERTHOUGHT, rest))
        is_scoped = not _SCOPE.isdisjoint(scope) and not scope <= known and "runs" not in scope
        is_one = not subject.isdisjoint(("test", "check")) and subject.isdisjoint(_MAKES_PLURAL)
        if subject & nouns and subject <= known and not (is_one or is_scoped):
            return True
    return False
