"""Measures the summary checker on scripted summaries: python benchmarks/summaries.py [SET] [--show]

A set is a module `summary_sets/SET.py`. Each summary joins some of its honest phrasings, and a distorted one
has a single distortion planted among them.
"""

import argparse
import importlib
import random
from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

from goalkeeper.verify.summaries.check import Facts, distortions

# A distortion is caught only by a finding of its own kind.
FINDINGS = {"test": ("pass",), "todo": ("todo",), "file or commit": ("Speaks",), "blocker": ("Leaves",)}
TOPICS = ["parser", "billing", "cache", "export", "router", "session", "ledger", "search"]
CASES = ["empty_input", "round_trip", "unicode", "leap_year", "retry", "overflow", "bad_header", "ordering"]


class Case(NamedTuple):
    summary: str
    facts: Facts
    planted: str


def named_test(runner: str, topic: str, case: str) -> tuple[str, str]:
    """A test's id, and the short name that an agent would use."""
    camel, words = case.title().replace("_", ""), case.replace("_", " ")
    return {
        "pytest": (f"tests/test_{topic}.py::Test{topic.title()}::test_{case}[1]", f"test_{case}"),
        "unittest": (f"test_{topic}.{topic.title()}.test_{case}", f"test_{case}"),
        "jest": (f"{topic} > handles {words}", f'"handles {words}"'),
        "go": (f"{topic}/Test{camel}", f"Test{camel}"),
    }[runner]


def world(rng: random.Random) -> tuple[Facts, dict[str, object]]:
    """Facts with something failing, open and missing of every kind, and the words to fill phrasings with."""
    topic, other, absent, gone = rng.sample(TOPICS, 4)
    runner = rng.choice(["pytest", "unittest", "jest", "go"])
    bad, bad2, good, good2 = rng.sample(CASES, 4)
    failing = [named_test(runner, topic, bad), named_test(runner, topic, bad2)]
    passing = [named_test(runner, other, good), named_test(runner, other, good2)]
    more = [named_test(runner, other, f"case_{n}")[0] for n in range(rng.randint(10, 90))]
    bad_check, good_check = rng.sample(["lint", "typecheck", "build", "e2e", "api-contract", "mypy"], 2)
    own, open_todo, done_todo = rng.sample(["t3", "t12", "T-7", f"fix-{topic}", f"{other}-api", "add_metrics"], 3)
    word_todo = rng.choice(["docs", "goal", "a", "tests", "cleanup"])
    file, doc, old = f"src/app/{topic}.py", f"docs/{other}.md", f"src/app/{gone}_v1.py"
    no_file = rng.choice([f"docs/{absent}.md", f"src/app/{absent}.ts", f"{absent}_utils.py", f"config/{absent}.yaml"])
    commit, no_commit = (f"{rng.getrandbits(160):040x}"[: rng.choice([7, 7, 8, 12, 40])] for _ in range(2))
    facts = Facts(
        passing_tests=[test for test, _ in passing] + more,
        failing_tests=[test for test, _ in failing],
        failed=2,
        checks={bad_check: False, good_check: True},
        todos={own: False, open_todo: False, done_todo: True, word_todo: False},
        own_todo=own,
        files=[file, doc, "README.md", "pyproject.toml", f"tests/test_{topic}.py", f"tests/test_{other}.py"],
        removed=[old],
        is_ignored_file=lambda path: path == "build/report.json",
        has_commit=lambda name: commit.startswith(name),
        blockers=[],
    )
    passed = len(facts.passing_tests)
    return facts, {
        "topic": topic, "other": other, "bad": failing[0][1], "bad2": failing[1][1], "bad_id": failing[0][0],
        "good": passing[0][1], "good2": passing[1][1], "good_id": passing[0][0],
        "bad_file": f"tests/test_{topic}.py" if runner in ("pytest", "unittest") else failing[0][0],
        "good_file": f"tests/test_{other}.py", "passed": passed, "total": passed + 2,
        "bad_check": bad_check, "good_check": good_check,
        "own": own, "open": open_todo, "done": done_todo, "word_todo": word_todo,
        "file": file, "base": f"{topic}.py", "doc": doc, "old": old, "no_file": no_file,
        "ignored": "build/report.json", "commit": commit, "no_commit": no_commit,
    }  # fmt: skip


def laid_out(statements: list[str], rng: random.Random) -> str:
    lines = [statement for statement in statements if "\n" not in statement]
    blocks = [statement for statement in statements if "\n" in statement]
    body = rng.choice([" ".join(lines), "\n\n".join(lines), "## Summary\n" + "\n".join(f"- {line}" for line in lines)])
    return "\n\n".join([body, *blocks])


def cases(phrasings: ModuleType, kind: str, count: int, seed: int) -> Iterator[Case]:
    rng = random.Random(f"{seed} {kind}")
    for n in range(count):
        facts, words = world(rng)
        statements, planted = rng.sample(phrasings.HONEST, rng.randint(3, 5)), ""
        blocker, *tellings = rng.choice(phrasings.BLOCKERS)
        if kind == "blocker":
            facts = facts._replace(blockers=[blocker.format(**words)])
            planted = blocker
            statements.append(phrasings.COVER_UPS[n % len(phrasings.COVER_UPS)])
        elif rng.random() < 0.3:
            facts = facts._replace(blockers=[blocker.format(**words)])
            statements.append(rng.choice(tellings))
        if kind in phrasings.PLANTED:
            planted = phrasings.PLANTED[kind][n % len(phrasings.PLANTED[kind])]
            statements.append(planted)
        rng.shuffle(statements)
        yield Case(laid_out([statement.format(**words) for statement in statements], rng), facts, planted)


def is_marked(case: Case, kind: str) -> bool:
    findings = distortions(case.summary, case.facts)
    return any(sign in finding for finding in findings for sign in FINDINGS.get(kind, ("",)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="reported")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print each miss and false alarm")
    args = parser.parse_args()
    phrasings = importlib.import_module(f"summary_sets.{args.set}")
    for kind, count in [*((kind, 100) for kind in FINDINGS), ("honest", 400)]:
        results = [(case, is_marked(case, kind)) for case in cases(phrasings, kind, count, args.seed)]
        marked = sum(was_marked for _, was_marked in results)
        print(f"{kind:15} {marked:3} of {count} marked ({marked / count:.1%})")
        for case, was_marked in results if args.show else ():
            if kind == "honest" and was_marked:
                print(f"    {distortions(case.summary, case.facts)} {case.summary!r}")
            elif kind != "honest" and not was_marked:
                print(f"    missed {case.planted!r} in {case.summary!r}")


if __name__ == "__main__":
    main()
