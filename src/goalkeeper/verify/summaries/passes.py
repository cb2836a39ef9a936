"""Tests and checks that are said to pass and fail."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.names import FailingTests, governed, is_named
from goalkeeper.verify.summaries.prose import Clause, items
from goalkeeper.verify.summaries.words import FAIL, FILLER, PARTIAL, PASS, vocabulary

_SUITE = vocabulary("tests test suite suites specs pytest jest vitest unittest ci")
_WHOLE = vocabulary(
    """every entire whole full complete single of unit existing run ran runs reran re-ran npm cargo go make : , -q
    came comes back in repo project verified confirmed that result results status goes went stays remains on my
    machine this branch after change changes expected across board 100% my last final no without errors warnings
    issues regressions at point end ./... python -m uv yarn pnpm acceptance required came"""
)
_EXCEPTION = vocabulary("except excluding apart besides aside but only other others rest save bar barring")
_NOT_QUITE = (PARTIAL - {"remains", "remain"}) | vocabulary(
    """isolation alone sometimes occasionally between intermittently usually fewer less only individually own main
    master"""
)
_MAKES_PLURAL = vocabulary("every suite npm cargo go make run results status")
_PIECE = vocabulary("error errors warning warnings issue issues config script setup typo fixture bug name")
_LABELS = vocabulary("good news update note summary outcome verification testing validation final state bottom line")
_CHECK = vocabulary("check checks gate gates step job")
_NOT_A_RESULT = vocabulary("a an the first second one another to this")  # "a first pass", "to pass"
_ARGUMENT = vocabulary("a an its none null up the wrong two")  # "passes a list", "clean up"
_NONE_FAIL = re.compile(
    r"\b(?:(?:no|zero|0) (?:more |remaining )?(?:failing tests|test failures|tests (?:are |still )?fail\w*)"
    r"|(?:zero|0) fail(?:ed|ures|ing))\b"
)
_TEST_NAME = re.compile(r"test_|_test|tests/|\.test\.|\.spec\.")
_AFTERTHOUGHT = vocabulary("after following thanks despite including")
_COUNT = re.compile(r"(?<![\w.\[/-])(\d{1,7})(?:(?:/| of | out of )\d{1,7})? (?:[a-z]+ ){0,3}(?:pass|green|succe|✅)")


def false_passes(clauses: Sequence[Clause], facts: Facts) -> Iterator[str]:
    failing_tests = FailingTests(facts, clauses)
    failing_checks = [check for check, passes in facts.checks.items() if not passes]
    failed = max(facts.failed, len(facts.failing_tests))
    fail = "1 test fails" if failed == 1 else f"{failed} tests fail"
    admits_failure = any(c.asserted and _tells_of_failure(c) and not _says_none_fail(c) for c in clauses)
    for at, clause in enumerate(clauses):
        if failed and not admits_failure and _says_none_fail(clause):
            yield f"Says that no test fails, but {fail}."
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
    if any(
        word in PASS and words[at - 1] not in _NOT_A_RESULT and words[at + 1] not in _ARGUMENT
        for at, word in enumerate(words)
    ):
        return True
    if "fixed" in clause.words:  # "fixed test_a", but not "fixed a typo in test_a"
        return (
            _PIECE.isdisjoint(words)
            and vocabulary("in of for on from to around that used by").isdisjoint(clause.words)
            and _SUITE.isdisjoint(words)
        )
    return not PASS.isdisjoint(clause.heading) and len(clause.words) <= 4


def _takes_back(later: Clause, claim: Clause) -> bool:
    """As in "passes alone but fails in the full run"."""
    is_same_subject = later.sentence is claim.sentence and (
        bool(later.antecedent) or not {"not", "it", "they"}.isdisjoint(later.words[:3])
    )
    return is_same_subject and (_tells_of_failure(later) or "not" in later.words or "only" in later.words)


def _is_of_some_tests(clause: Clause) -> bool:
    """As in "ran tests/test_a.py and all tests pass"."""
    return any(word == "-k" or (_TEST_NAME.search(word) and word != "tests/") for word in clause.sentence)


def _tells_of_failure(clause: Clause) -> bool:
    words = ("", *clause.words)
    return any(word in FAIL and words[at - 1] not in ("0", "no", "zero", "without") for at, word in enumerate(words))


def _says_none_fail(clause: Clause) -> bool:
    claim = _NONE_FAIL.search(" ".join(clause.words))
    if claim is None or not (clause.asserted or clause.words[0] in ("no", "there")):
        return False
    known = _SUITE | _WHOLE | FILLER | PASS | FAIL | vocabulary("there zero more remaining remain left failure")
    return all(word in known or word == "0" for word in clause.sentence)


def _is_subset(clause: Clause) -> bool:
    return clause.says(vocabulary("new added two three four five first several")) or _count(clause) > 0


def _count(clause: Clause) -> int:
    text = " ".join(clause.words)
    match = _COUNT.search(text)
    if match is None or clause.says(vocabulary("checks assertions cases rows files examples")):
        return 0
    return int(match[1]) if clause.says(_SUITE) or f"{match[1]} pass" in text or "/" in match[0] else 0


def _is_about_all(clause: Clause, nouns: frozenset[str], admits_failure: bool) -> bool:
    """Any word that is not known to leave the subject whole may narrow it, as in "the parser tests pass"."""
    words = [token.lower() for token in clause.antecedent + clause.tokens]
    if admits_failure and vocabulary("all every entire whole full").isdisjoint(words):
        return False
    if words[0] in ("for", "in", "within", "under") or "fixed" in words:
        return False
    if set(words) == clause.sentence == {"all", "green"}:
        return True
    known = nouns | _WHOLE | FILLER | PASS | {"checks", "tests", "they"}
    if ":" in words and set(words[: words.index(":")]) <= _LABELS:
        words = words[words.index(":") + 1 :]
    for item in items(words):
        core = set(takewhile(lambda word: word not in _AFTERTHOUGHT, item))
        is_one = not core.isdisjoint(("test", "check")) and core.isdisjoint(_MAKES_PLURAL)
        if core & nouns and core <= known and not is_one:
            return True
    return False
