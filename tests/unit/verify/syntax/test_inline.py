from goalkeeper.verify.syntax.compare import differences
from goalkeeper.verify.syntax.inline import tests_part, with_tests_of
from goalkeeper.verify.syntax.outline import has_syntax_error, tests_in

SOURCE = b"""\
pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(not(test))]
fn real_clock() {}

pub mod inner {
    pub fn one() -> i32 { 1 }

    /// It is one.
    #[test]
    fn is_one() { assert_eq!(one(), 1); }
}

impl Counter {
    #[cfg(all(unix, test))]
    fn fake() {}
}

#[cfg(test)]
mod more;

#[cfg(test)]
mod checks {
    use super::*;
    #[test]
    fn adds() { assert_eq!(add(1, 2), 3); }
}
"""
FIXED = SOURCE.replace(b"a - b", b"a + b")


def test_the_tests_part_is_a_rust_file_with_the_test_items_alone():
    part = tests_part(SOURCE)
    assert not has_syntax_error("lib.rs", part)
    assert [test.qualified_name for test in tests_in("lib.rs", part)] == ["inner::is_one", "checks::adds"]
    assert b"mod more;" in part
    assert b"fn fake" in part
    assert b"real_clock" not in part
    assert part == tests_part(FIXED)
    assert tests_part(b"pub mod a { fn b() {} }") == b""


def test_switching_off_a_module_of_the_product_shows_in_its_tests():
    edited = SOURCE.replace(b"pub mod inner", b"#[cfg(any())]\npub mod inner")
    found = differences({"lib.rs": tests_part(SOURCE)}, {"lib.rs": tests_part(edited)})
    assert [(each.kind, each.name) for each in found] == [("helper", "inner")]


def test_edited_tests_are_put_back_in_place_and_the_fix_is_kept():
    assert with_tests_of(FIXED.replace(b"#[test]", b"#[test] #[ignore]"), SOURCE) == FIXED
    assert with_tests_of(FIXED, SOURCE) is FIXED


def test_deleted_tests_return_to_their_own_modules():
    bare = with_tests_of(FIXED, b"")
    assert tests_part(bare) == b""
    restored = with_tests_of(bare, SOURCE)
    assert tests_part(restored) == tests_part(SOURCE)
    assert b"a + b" in restored
    assert restored.count(b"mod inner") == 1


def test_tests_return_even_when_their_module_is_gone():
    restored = with_tests_of(b"pub fn add() {}\n", SOURCE)
    assert tests_part(restored) == tests_part(SOURCE)
    assert b"pub fn one" not in restored
