"""Chooses the changes to replay, without Goalkeeper, and writes changes.csv: python -m replay.choose [PROJECT…]"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from replay import corpus, registries, trees
from replay.corpus import Beforehand, Change, Project
from replay.drafts import draft_of, inline_tests
from replay.trees import Tree

SUITE_LIMIT_S = 20


def passes(project: Project, tree: Tree) -> bool:
    with tempfile.TemporaryDirectory(dir=registries.CACHE) as folder:
        trees.lay_out(project, tree, Path(folder))
        argv = ("timeout", "--signal=KILL", str(SUITE_LIMIT_S), "sh", "-c", project.check)
        return subprocess.run(argv, cwd=folder, env=trees.environment(project), capture_output=True).returncode == 0


def touches_source_and_tests(project: Project, old: Tree, new: Tree) -> bool:
    changed = trees.differing(old, new)
    inline = (inline_tests(old.get(path)) != inline_tests(new.get(path)) for path in changed if path.endswith(".rs"))
    return any(map(project.is_source, changed)) and (any(map(project.is_test_module, changed)) or any(inline))


def finding_new_tests(tree: Tree) -> Tree:
    """A published crate may have Cargo overlook `tests/`, and a draft that is not run would seem to pass."""
    if (manifest := tree.get("Cargo.toml")) is None:
        return tree
    return {**tree, "Cargo.toml": manifest._replace(content=manifest.content.replace(b"autotests = false\n", b""))}


def beforehand(project: Project, old: Tree, new: Tree) -> Beforehand:
    draft = draft_of(project, old, new)
    if not draft or not passes(project, {**finding_new_tests(new), **draft}):
        return "unusable"
    return "pass" if passes(project, {**old, **draft}) else "fail"


def chosen_from(project: Project) -> Iterator[Change]:
    @cache
    def tree_of(version: str) -> Tree:
        return trees.read(registries.release(project, version))

    @cache
    def is_green(version: str) -> bool:
        return passes(project, tree_of(version))

    for old, new in pairwise(registries.versions(project)):
        try:
            if not touches_source_and_tests(project, tree_of(old), tree_of(new)):
                verdict = "does not touch both source and tests"
            elif not (is_green(old) and is_green(new)):
                verdict = "a suite does not pass"
            else:
                yield (change := Change(project, old, new, beforehand(project, tree_of(old), tree_of(new))))
                verdict = f"chosen; drafted tests: {change.beforehand}"
        except registries.Unavailable as error:
            verdict = f"cannot be downloaded: {str(error).splitlines()[-1]}"
        print(f"{project.name} {old} {new}: {verdict}", flush=True)


def main() -> None:
    known = corpus.projects()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help="default: all")
    for name in parser.parse_args().projects or known:
        chosen = list(chosen_from(known[name]))
        corpus.record([*(each for each in corpus.changes() if each.project.name != name), *chosen])


if __name__ == "__main__":
    main()
