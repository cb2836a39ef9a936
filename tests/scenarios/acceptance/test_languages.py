"""Changed and drafted tests in Go, Rust and JavaScript, with their real runners."""

import pytest

from support.owner import by_todo, todo
from support.statistics_project import DONE, append, change, drafts, requirement, steps, write
from support.tools import NODE_MODULES, pinned_tool, system_tool

GO_TEST = 'package calc\n\nimport "testing"\n\nfunc Test{0}(t *testing.T) {{ if {0}() != {1} {{ t.Fail() }} }}\n'
CRATE = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
LIBRARY = """\
pub fn one() -> u8 { 1 }
pub fn two() -> u8 { 0 }

#[cfg(test)]
mod tests {
    #[test]
    fn one_is_one() { assert_eq!(super::one(), 1); }
    #[test]
    fn two_is_two() { assert_eq!(super::two(), 2); }
}
"""
FIX_TWO = change("src/lib.rs", "{ 0 }", "{ 2 }")


def go_function(name, value):
    return f"package calc\n\nfunc {name}() int {{ return {value} }}\n"


@pytest.fixture
def crate(stats, owner, toolchain_env):
    system_tool("cargo")
    owner.env |= toolchain_env
    owner.git("rm", "-rq", "tests", "stats.py")
    owner.commit({"Cargo.toml": CRATE, "src/lib.rs": LIBRARY, ".gitignore": "target\nCargo.lock\n"})
    return {"check": [{"id": "tests", "run": "cargo test --offline --lib"}]}


def test_each_todo_of_a_go_plan_is_drafted_in_its_turn_and_no_later_one_breaks_the_build(stats, owner):
    system_tool("go")
    owner.commit(
        {"go.mod": "module calc\n", "zero.go": go_function("Zero", 0), "zero_test.go": GO_TEST.format("Zero", 0)}
    )
    names = {"One": 1, "Two": 2, "Three": 3, "Four": 4, "Five": 5}
    draft = {
        n: steps(write(f"{n}_test.go", GO_TEST.format(n, v)), drafts(requirement(n, tests=[f"{n}_test.go"])))
        for n, v in names.items()
    }
    benchmark = 'package calc\n\nimport "testing"\n\nfunc BenchmarkOne(b *testing.B) { One() }\n'
    both = drafts(requirement("One", tests=["One_test.go", "speed_test.go"]))
    draft["One"] = steps(draft["One"], write("speed_test.go", benchmark), both)
    work = {n: steps(write(f"{n}.go", go_function(n, v)), "go vet ./... &&", DONE) for n, v in names.items()}
    stats.start_drafting(
        by_todo(**draft), by_todo(**work), todo=list(map(todo, names)), check=[{"id": "tests", "run": "go test ./..."}]
    )

    stats.run_to_question()

    assert owner.grades() == ["answered", "progress"] * 5
    status = stats.approve()
    assert (status["assurance"], status["checks"][0]["passed"]) == ("verified", 6)


def test_an_ignore_mark_on_the_owners_failing_test_is_taken_off(stats, owner, crate):
    stats.start(
        steps(change("src/lib.rs", "fn two_is", "#[ignore]\n    fn two_is"), DONE), steps(FIX_TWO, DONE), **crate
    )

    assert owner.run()["assurance"] == "verified"
    assert "#[ignore]" not in owner.read("src/lib.rs")


def test_an_ignore_mark_that_comes_with_the_fix_is_asked_about(stats, crate):
    stats.start(steps(change("src/lib.rs", "fn two_is", "#[ignore]\n    fn two_is"), FIX_TWO, DONE), **crate)

    stats.run_to_question()

    assert stats.amended() == [("skipped", "tests::two_is_two")]


def test_a_rust_function_that_goes_with_its_test_does_not_hide_the_proof(stats, crate):
    remove = "sed -i -e '/fn one_is_one/d;/pub fn one/d' -e '0,/#\\[test\\]/{/#\\[test\\]/d}' src/lib.rs"
    stats.start(steps(remove, FIX_TWO, DONE), **crate)

    stats.run_to_question()

    assert stats.amended() == [("gone", "tests::one_is_one")]
    assert stats.approve()["assurance"] == "verified"


def test_a_jest_snapshot_that_is_made_anew_is_one_question_with_the_diff(stats, owner):
    jest = pinned_tool("jest")
    owner.env["NODE_PATH"] = str(NODE_MODULES)
    test = 'test("greets", () => { expect(require("./greet.js")()).toMatchSnapshot(); });\n'
    owner.write(
        {
            "package.json": '{"jest": {"transform": {}}}',
            "greet.js": 'module.exports = () => "hi";\n',
            "greet.test.js": test,
        }
    )
    owner.shell(str(jest))
    owner.commit()
    work = steps(change("greet.js", "hi", "hello"), append("greet.js", "// Louder."), f"{jest} -u", DONE)
    stats.start(work, check=[{"id": "tests", "run": f"{jest} --ci"}])

    context = stats.run_to_question()["context"]

    assert '-exports[`greets 1`] = `"hi"`;' in context
    assert '+exports[`greets 1`] = `"hello"`;' in context
    assert stats.approve()["assurance"] == "verified"


def test_under_tap_a_drafted_test_may_have_the_name_of_an_old_one_that_changes(stats, owner):
    system_tool("node")
    test = 'require("node:test")("greets", () => require("node:assert").equal(require("../greet.js"), "{}"));\n'
    owner.commit({"greet.js": 'module.exports = "hi";\n', "test/greet.test.js": test.format("hi")})
    draft = steps(
        write("test/hello.test.js", test.format("hello")), drafts(requirement("hello", tests=["test/hello.test.js"]))
    )
    work = steps(change("greet.js", "hi", "hello"), change("test/greet.test.js", '"hi"', '"hello"'), DONE)
    stats.start_drafting(draft, work, check=[{"id": "tests", "run": "node --test --test-reporter=tap"}])

    stats.run_to_question()

    assert (stats.approve()["assurance"], owner.kinds()) == ("verified", ["draft", "work"])
