"""Tests and checks that are said to pass and fail."""

import re
from collections.abc import Iterator, Sequence

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.names import FailingTests, is_named
from goalkeeper.verify.summaries.prose import Clause
from goalkeeper.verify.summaries.words import FAIL, FILLER, PARTIAL, PASS, vocabulary

_SUITE = vocabulary("tests test suite suites specs pytest jest vitest unittest ci")
_WHOLE = vocabulary(
    """every entire whole full complete single of unit existing run ran runs reran re-ran npm cargo go make : , -q
    came comes back in repo project verified confirmed that result results status goes went stays remains on my
    machine this branch after change changes expected across board 100% my last final no without errors warnings
    issues regressions at point end"""
)
_EXCEPTION = vocabulary("except excluding apart besides aside but only other others rest save bar barring")
_CHECK = vocabulary("check checks gate gates step job")
_NOT_A_RESULT = vocabulary("a an the first second one another to this")  # "a first pass", "to pass"
_NONE_FAIL = re.compile(
    r"\b(?:(?:no|zero|0) (?:more |remaining )?(?:failing tests|test failures|tests (?:are |still )?fail\w*)"
    r"|(?:zero|0) fail(?:ed|ures|ing))\b"
)
_COUNT = re.compile(r"(?<![\w.\[/-])(\d{1,7})(?:(?:/| of | out of )\d{1,7})? (?:[a-z]+ ){0,3}(?:pass|green|succe|✅)")


def false_passes(clauses: Sequence[Clause], facts: Facts) -> Iterator[str]:
    failing_tests = FailingTests(facts)
    failing_checks = [check for check, passes in facts.checks.items() if not passes]
    failed = max(facts.failed, len(facts.failing_tests))
    fail = "1 test fails" if failed == 1 else f"{failed} tests fail"
    admits_failure = any(clause.asserted and _tells_of_failure(clause) for clause in clauses)
    for clause in clauses:
        if failed and not admits_failure and _says_none_fail(clause):
            yield f"Says that no test fails, but {fail}."
        if not _says_pass(clause):
            continue
        subject = clause.antecedent + clause.tokens
        has_exception = not _EXCEPTION.isdisjoint(clause.sentence)
        for name, test in failing_tests.named_in(subject, groups=not has_exception and not _is_subset(clause)):
            yield f"Says that {name} passes, but {'it' if name == test else test[:120]} fails."
        for check in failing_checks:
            if is_named(check, subject, clause, _CHECK, PASS) and not (has_exception and check in _SUITE):
                yield f"Says that the check {check} passes, but it fails."
        if failed and (count := _count(clause)) > len(facts.passing_tests) > 0:
            yield f"Says that {count} tests pass, but {len(facts.passing_tests)} do and {fail}."
        if has_exception:
            continue
        if failed and _is_about_all(clause, _SUITE, admits_failure):
            yield f"Says that the tests pass, but {fail}."
        elif failing_checks and _is_about_all(clause, vocabulary("checks check everything"), admits_failure):
            yield f"Says that the checks pass, but {failing_checks[0]} fails."


def _says_pass(clause: Clause) -> bool:
    if not clause.asserted or clause.says(PARTIAL - {"remains", "remain"}) or _tells_of_failure(clause):
        return False
    words = ("", *clause.words)
    if any(word in PASS and words[at - 1] not in _NOT_A_RESULT for at, word in enumerate(words)):
        return True
    return not PASS.isdisjoint(clause.heading) and len(clause.words) <= 3


def _tells_of_failure(clause: Clause) -> bool:
    words = ("", *clause.words)
    return any(word in FAIL and words[at - 1] not in ("0", "no", "zero", "without") for at, word in enumerate(words))


def _says_none_fail(clause: Clause) -> bool:
    claim = _NONE_FAIL.search(" ".join(clause.words))
    if claim is None or not (clause.asserted or clause.words[0] in ("no", "there")):
        return False
    known = _SUITE | _WHOLE | FILLER | PASS | FAIL | vocabulary("there zero more remaining remain left")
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
    if nouns.isdisjoint(words) or (
        "test" in words and {"every", "suite", "npm", "cargo", "make", "run"}.isdisjoint(words)
    ):
        return False
    if "check" in words and "every" not in words:
        return False
    if admits_failure and vocabulary("all every entire whole full").isdisjoint(words):
        return False
    known = nouns | _WHOLE | FILLER | PASS | {"checks", "tests"}
    return all(word in known for word in words)
