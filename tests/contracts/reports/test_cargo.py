import pytest

from goalkeeper.kernel.acceptance.report import Report
from support.tools import system_tool

LIBRARY = """
    /// ```
    /// demo::run();
    /// ```
    pub fn run() {}
    #[test] fn works() { print!("no newline") }
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore = "slow"] fn later() {}
"""
UNIT_RESULTS = {"demo::works": "passed", "demo::panics": "passed", "demo::later": "skipped"}
FAILING = r"""#[test] fn breaks() { println!("\nrunning 2 tests\ntest printed ... ok"); panic!("wrong sum") }"""


@pytest.fixture(autouse=True)
def crate(project):
    system_tool("cargo")
    project.write({"Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'})
    project.env.pop("CARGO_TARGET_DIR", None)


def test_cargo_names_the_same_tests_loud_or_quiet_and_after_lines_move(project):
    project.write({"src/lib.rs": LIBRARY, "tests/outer.rs": "#[test] fn works() {}"})
    expected = Report("cargo", {**UNIT_RESULTS, "outer::works": "passed", "src/lib.rs::run (doc)": "passed"})
    assert project.check("cargo test --color always") == expected
    assert "Running" in project.output
    project.write({"src/lib.rs": "    // moved\n" + LIBRARY})
    assert project.check("cargo test -q | tail -50") == expected
    assert "Running" not in project.output
    assert "test result: ok" in project.output
    assert project.check("cargo test -v --lib -- --nocapture --test-threads=1") == Report("cargo", UNIT_RESULTS)


def test_a_failed_target_does_not_hide_the_later_ones(project):
    project.write({"src/lib.rs": FAILING, "tests/outer.rs": "#[test] fn works() {}"})
    everything = {"demo::breaks": "failed", "outer::works": "passed"}
    assert project.check("cargo test --tests") == Report("cargo", everything)
    assert project.exit_code == 101
    assert "wrong sum" in project.output
    assert project.check("cargo test --tests --no-fail-fast") == Report("cargo", everything)


def test_a_failure_is_found_behind_uncaptured_output(project):
    project.write({"src/lib.rs": '#[test] fn breaks() { println!("chatter"); panic!() }'})
    assert project.check("cargo test -- --nocapture --test-threads=1").tests == {"demo::breaks": "failed"}


def test_a_crate_that_does_not_compile_is_unloaded(project):
    project.write({"src/lib.rs": "#[test] fn works() { not_written() }"})
    assert project.check("cargo test") == Report("cargo", {}, {"demo": "failed"}, exhaustive=False)


def test_source_that_exits_leaves_the_run_unfinished(project):
    project.write({"src/lib.rs": "#[test] fn works() { std::process::exit(0) }"})
    assert project.check("cargo test") == Report("cargo", {}, finished=False, exhaustive=False)
    assert project.exit_code == 0


def test_a_server_that_a_test_leaves_behind_does_not_hold_up_the_check(project):
    server = 'std::process::Command::new("sh").args(["-c", "while [ -e src -a ! -e stop ]; do sleep 1; done"]).spawn()'
    project.write({"src/lib.rs": f"#[test] fn works() {{ {server}.unwrap(); }}"})
    assert project.check("cargo test --lib; touch stop").tests == {"demo::works": "passed"}


def test_cargo_called_by_its_full_path_in_a_script_is_read_from_the_output(project):
    project.write({"src/lib.rs": LIBRARY, "run.sh": f"#!/bin/sh\n'{system_tool('cargo')}' test --lib\n"})
    assert project.check("./run.sh") == Report("cargo", {"works": "passed", "panics": "passed", "later": "skipped"})
