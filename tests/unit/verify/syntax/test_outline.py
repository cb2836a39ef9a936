import pytest

from goalkeeper.verify.syntax.outline import has_syntax_error, tests_in


def test_a_test_comes_with_its_scope_and_its_decorators():
    source = (
        b"class TestA:\n    @slow\n    def test_b(self):\n        pass\n    @fixture\n    def test_data(self): pass\n"
    )
    [test] = tests_in("test_a.py", source)
    assert test[:4] == ("test_a.py", ("TestA",), "test_b", "@slow\ndef test_b(self):\n    pass")


def test_an_unknown_language_has_no_tests_and_no_errors():
    assert tests_in("a_spec.rb", b"it 'works' do") == []
    assert not has_syntax_error("a_spec.rb", b"it 'works' do")


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "def f():\npass\n", True),
        ("a.py", "print 'a'\n", True),
        ("a.py", "return 1\n", True),
        ("a.py", "x = '\\d'\n", False),
        ("a.py", "def f[T](x: T): return f'{x['a']}'\n", False),
        ("a.ts", "const a = <T>(b: T) => b", False),
        ("a.tsx", "const a = <b>c</b>", False),
        ("a.js", "it('a', () => {", True),
        ("a.go", "package a\nfunc {", True),
    ],
)
def test_syntax_errors(path, source, expected):
    assert has_syntax_error(path, source.encode()) == expected


@pytest.mark.parametrize(
    ("path", "source", "own", "other"),
    [
        ("t/test_a.py", "def test_b(): pass", "t.test_a::test_b[1]", "t.test_c::test_b"),
        ("a.test.js", "describe('a', () => it('b', f))", "a b", "a b c"),
        ("a.test.js", "describe('a', () => it('b', f))", "a b::a b", "c.test.js::a > b"),
        ("a.js", "test('adds ' + n, f)", "adds 1 #2", "subtracts 1"),
        ("a.js", "it('#add works', f)", "add works", "add"),
        ("a.js", "test('a', (t) => { t.test('b', f) })", "b", "c"),
        ("ATest.java", "class ATest { class B { @Test void c() {} } }", "p.ATest$B::c(int)[1]", "p.ATest::c"),
    ],
)
def test_ids_from_junit_and_tap(path, source, own, other):
    [test] = tests_in(path, source.encode())
    assert test.is_reported_as(own)
    assert not test.is_reported_as(other)
