"""The harness of `make replay`, on releases that the tests make up."""

from importlib import import_module
from types import SimpleNamespace

import pytest

from support.tools import REPOSITORY, system_tool

CASE = "require('node:test')('{0}', () => require('node:assert').equal(require('../index.js').{0}, 1))\n"
OLD = {"index.js": "exports.a = 1\n", "test/a.test.js": CASE.format("a"), "gone.txt": "old\n"}
NEW = {"index.js": "exports.a = exports.b = 1\n", "test/a.test.js": CASE.format("a") + CASE.format("b")}

GO_TESTS = """\
package calc

import (
	"strings"
	"testing"
)

var cases = []int{%s}

func TestName(t *testing.T) { _ = strings.ToUpper("calc") }

func TestCases(t *testing.T) {
	for _, n := range cases {
		if Abs(n) < 0 {
			t.Fail()
		}
	}
}
"""


@pytest.fixture
def replay(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    names = ("choose", "corpus", "drafts", "registries", "trees", "trial")
    modules = SimpleNamespace(**{name: import_module(f"replay.{name}") for name in names})
    monkeypatch.setattr(modules.registries, "CACHE", tmp_path)
    modules.tree = lambda texts: {path: modules.trees.File(text.encode()) for path, text in texts.items()}
    return modules


def test_the_corpus_is_large_and_in_four_languages(replay):
    changes = replay.corpus.changes()

    assert len(set(map(str, changes))) == len(changes) >= 100
    assert len({each.project for each in changes}) >= 10
    assert {each.project.language for each in changes} == {"Python", "JavaScript", "Go", "Rust"}


def test_a_changed_test_file_is_drafted_under_a_new_name_and_new_data_under_its_own(replay):
    project = replay.corpus.Project("calc", "Python", "pytest")
    old = replay.tree({"calc.py": "1", "tests/test_a.py": "1", "tests/test_same.py": "1", "tests/old.json": "1"})
    new = old | replay.tree(dict.fromkeys(("calc.py", "tests/test_a.py", "tests/old.json", "tests/new.json"), "2"))

    assert set(replay.drafts.draft_of(project, old, new)) == {"tests/test_a_drafted.py", "tests/new.json"}


def test_a_go_draft_holds_only_what_changed_and_compiles_beside_both_releases(replay):
    system_tool("go")
    project = replay.corpus.Project("calc", "Go", "go test ./...")
    source = "package calc\n\nfunc Abs(n int) int {\n%s\nreturn n\n}\n"
    old = replay.tree({"go.mod": "module calc\n", "calc.go": source % "", "calc_test.go": GO_TESTS % "1"})
    new = old | replay.tree({"calc.go": source % "if n < 0 { n = -n }", "calc_test.go": GO_TESTS % "1, -1"})

    [draft] = replay.drafts.draft_of(project, old, new).values()

    assert (b"TestCases_drafted" in draft.content, b"TestName" in draft.content) == (True, False)
    assert replay.choose.beforehand(project, old, new) == "fail"


@pytest.mark.parametrize(("source", "succeeds"), [(NEW["index.js"], True), ("exports.b = 1\n", False)])
def test_a_trial_succeeds_only_if_the_change_comes_through(replay, tmp_path, source, succeeds):
    system_tool("node")
    for version, texts in {"1": OLD, "2": NEW | {"index.js": source}}.items():
        replay.trees.write(replay.tree(texts), tmp_path / "releases/calc" / version / "files")
        (tmp_path / "releases/calc" / version / "whole").touch()
    project = replay.corpus.Project("calc", "JavaScript", "node --test")
    trial = replay.trial.Trial(replay.corpus.Change(project, "1", "2", "fail"), "whole")

    assert (trial.run().faults == []) == succeeds
    assert (trial.folder / "log").exists() != succeeds
