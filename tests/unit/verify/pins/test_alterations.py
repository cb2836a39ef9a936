"""Which edits alter what is pinned, and putting them back."""

import pytest

from goalkeeper.workspace.checkpoints import File

PATH = "tests/test_a.py"
OLD = """from calc import add


def test_one():
    assert add(0, 1) == 1


def test_two():
    assert add(1, 1) == 2
"""
NEW_TEST = "\n\ndef test_new():\n    assert add(2, 2) == 4\n"


def text(content):
    return File("100644", content.encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, OLD + NEW_TEST),
        (OLD, OLD.replace("\n\ndef test_two", NEW_TEST + "\n\ndef test_two")),
        (OLD.rstrip(), OLD + NEW_TEST),
        (OLD, OLD.rstrip()),
        (OLD, OLD.replace("\n", "\r\n")),
        (OLD, OLD.replace("import add", "import abs_, add, sub")),
        (OLD, OLD.replace("import add", "import (\n    add,  # first\n    sub,\n)")),
        (OLD, "\n\n\n".join(OLD.rstrip().split("\n\n\n")[index] for index in (0, 2, 1))),
    ],
)
def test_additions_and_formatting_alter_nothing(project, old, new):
    assert project({PATH: old}).altered({PATH: new}) == []


@pytest.mark.parametrize(
    "new",
    [
        None,
        "",
        OLD.replace("== 2", "== 3"),
        OLD.replace("    assert add(1, 1)", "    # assert add(1, 1)"),
        OLD.replace("from calc", "from fake"),
        OLD.replace("import add", "import fake as add"),
        OLD.replace("import add", "import add; add = max"),
        OLD.replace("test_two", "skipped_two"),
        OLD.replace("    assert add(1, 1) == 2", "    try:\n        assert add(1, 1) == 2\n    except: pass"),
        OLD + "\0",
        File("120000", OLD.encode()),
    ],
)
def test_an_alteration_is_seen_and_can_be_put_back(project, new):
    declared = project({PATH: OLD})
    assert declared.altered({PATH: new}) == [PATH]
    assert declared.put_back({PATH: new}) == {PATH: text(OLD)}


def test_a_new_fixture_that_shadows_one_of_an_untouched_file_is_an_alteration(project):
    fixture = "import pytest\n@pytest.fixture\ndef one():\n    return {}\n"
    declared = project({"conftest.py": fixture.format(1), PATH: "def test_one(one):\n    assert one == 1\n"})
    assert declared.altered({"tests/conftest.py": fixture.format("__import__('unittest.mock').mock.ANY")})


def test_putting_back_keeps_the_owners_edit(project):
    owners = OLD.replace("== 2", "== 20")
    assert project({PATH: OLD}).put_back({PATH: OLD.replace("== 1", "")}, earlier={PATH: owners}) == {
        PATH: text(owners)
    }


def test_a_file_replaced_by_a_folder_comes_back(project):
    assert project({PATH: OLD}).put_back({PATH: None, f"{PATH}/x": ""}) == {f"{PATH}/x": None, PATH: text(OLD)}


RUST = """\
pub fn two() -> u8 { 0 }

#[cfg(test)]
mod tests {
    #[test]
    fn is_two() { assert_eq!(super::two(), 2); }
}
"""


def test_of_a_rust_source_file_only_the_tests_are_held(project):
    declared, fixed = project({"Cargo.toml": "", "src/lib.rs": RUST}, "cargo test"), RUST.replace("{ 0 }", "{ 2 }")
    assert (declared.overlay({"src/lib.rs": fixed}), declared.altered({"src/lib.rs": fixed})) == ({}, [])

    ignored = {"src/lib.rs": fixed.replace("#[test]", "#[test]\n    #[ignore]")}
    assert declared.altered(ignored) == ["src/lib.rs"]
    for edits in (declared.overlay(ignored), declared.put_back(ignored)):
        assert edits["src/lib.rs"].content.split() == fixed.encode().split()
