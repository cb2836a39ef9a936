"""What one statement of a test file is, in each language."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple

from tree_sitter import Node

from goalkeeper.verify.syntax.fingerprint import declared, is_docstring, javascript_string
from goalkeeper.verify.syntax.languages import field, named, text, walk

Role = Literal[
    "test",
    "suite",  # a class, a `describe` or a module
    "definition",  # acts only on code that names it
    "import",
    "hook",  # acts on the tests beside and beneath it
    "loose",  # may act on any test
    "generator",  # makes or runs tests that cannot be listed, so one more is harmless and one fewer is not
    "nothing",
]


class Statement(NamedTuple):
    role: Role
    names: Sequence[str] = ()
    title: Node | None = None  # of a test or a suite, where its name is written
    body: Node | None = None  # of a suite
    is_plain: bool = False  # a suite whose heading does nothing to its tests
    is_exclusive: bool = False  # switches the other tests off
    bases: Sequence[str] = ()
    calls: bool = False  # a constant whose value is made by a call


PYTHON_HOOKS = {
    *("setup", "teardown", "setUp", "tearDown", "asyncSetUp", "asyncTearDown", "setUpTestData", "load_tests"),
    *(f"{when}_{what}" for when in ("setup", "teardown") for what in ("module", "class", "method", "function")),
    *("setUpModule", "tearDownModule", "pytestmark", "collect_ignore", "collect_ignore_glob"),
}
# Tests in files that are not at hand may use these.
BUILT_IN_FIXTURES = {"tmp_path", "tmp_path_factory", "tmpdir", "monkeypatch", "capsys", "capfd", "caplog", "recwarn"}
# A constant whose value calls one of these is there for more than its value.
EFFECTS = {
    "exit",
    "_exit",
    "Exit",
    "quit",
    "abort",
    "exec",
    "eval",
    "globals",
    "setattr",
    "delattr",
    "start",
    "__enter__",
}
EFFECTS |= {"mock", "doMock", "spyOn", "stub", "useFakeTimers", "assign", "defineProperty", "Setenv", "chdir", "Chdir"}
SKIPS = {"skip", "importorskip", "xfail"}

JS_TESTS = {"it", "test", "specify", "xit", "xtest", "xspecify", "fit"}
JS_SUITES = {"describe", "suite", "context", "xdescribe", "xcontext", "fdescribe"}
JS_HOOKS = {"before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll", "setup", "teardown"}
JS_MARKS = {"only", "skip", "todo", "each", "for", "concurrent", "sequential", "serial", "failing", "fails", "skipIf"}
JS_MARKS |= {"runIf", "shuffle", "fixme", "parallel", "fail"}
JS_OWNERS = {"t", "tap", "Deno", "QUnit", "test", "lab"}  # as in `tap.test` and `test.describe`
FUNCTIONS = {"arrow_function", "function_expression", "function_definition", "lambda", "func_literal", "class"}
RUST_TESTS = {"test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test", "proptest"}
JAVA_TESTS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate"}


def classify(language: str, node: Node, marks: Sequence[Node]) -> Statement:
    """`marks` are the attributes that stand before the statement, in the grammars that keep them apart from it."""
    return _CLASSIFIERS[language](node, marks)


def _constant(names: Sequence[str], node: Node) -> Statement:
    calls = (each for each in walk(node, lambda each: each.type not in FUNCTIONS) if each.type.startswith("call"))
    callees = [call.child_by_field_name("function") for call in calls]
    called = {text(each.children[-1] if each.children else each) for each in callees if each}
    if not names or called & EFFECTS or any(each and each.type == "func_literal" for each in callees):
        return Statement("loose", names)
    return Statement("hook" if called & SKIPS else "definition", names, calls=bool(called))


def _python(node: Node, _marks: Sequence[Node]) -> Statement:
    definition = node.child_by_field_name("definition") or node
    decorators = [each for each in node.children if each.type == "decorator"]
    title = definition.child_by_field_name("name")
    name = text(title)
    if definition.type == "class_definition":
        bases = [text(base) for base in named(definition.child_by_field_name("superclasses")) if base.text != b"object"]
        is_plain = name.startswith("Test") and not bases and not decorators
        return Statement("suite", [name], title, definition.child_by_field_name("body"), is_plain, bases=bases)
    if definition.type == "function_definition":
        if fixtures := [each for each in decorators if text(each).partition("(")[0].split()[0].endswith("fixture")]:
            parts = walk(fixtures[0], lambda each: each.type != "keyword_argument")
            options = {field(each, "name"): field(each, "value") for each in parts if each.type == "keyword_argument"}
            name = options.get("name", name).strip("\"'")
            is_hook = options.get("autouse", "False") != "False" or name in BUILT_IN_FIXTURES
            return Statement("hook" if is_hook else "definition", [name])
        return Statement("test" if name.startswith("test") or name == "runTest" else "definition", [name], title)
    inner = named(node)[0] if node.type == "expression_statement" else node
    if is_docstring(node) and ">>>" in text(node):
        return Statement("generator")
    if is_docstring(node) or inner.type in ("pass_statement", "ellipsis"):
        return Statement("nothing")
    if (
        node.type == "if_statement"
        and "".join(field(node, "condition").split()).replace("'", '"') == '__name__=="__main__"'
    ):
        return Statement("loose" if node.child_by_field_name("alternative") else "generator")
    assignments = (each for each in walk(inner, lambda each: each.type == "assignment") if each.type == "assignment")
    targets = [declared(each.child_by_field_name("left")) for each in assignments]
    return _constant([name for names in targets for name in names] if all(targets) else [], node)


def is_python_hook(name: str, *, in_class: bool) -> bool:
    is_special = name.startswith("__") and name.endswith("__") and name != "__all__"
    return (
        name in PYTHON_HOOKS or name.startswith("pytest_") or is_special or (in_class and name in _test_case_members())
    )


@cache
def _test_case_members() -> frozenset[str]:
    from unittest import IsolatedAsyncioTestCase

    return frozenset(dir(IsolatedAsyncioTestCase))


def _javascript(node: Node, _marks: Sequence[Node]) -> Statement:
    inner = node.child_by_field_name("declaration") or node
    while inner.type in ("expression_statement", "await_expression", "parenthesized_expression"):
        inner = named(inner)[0]
    if inner.type == "call_expression":
        return _javascript_call(inner)
    if inner.type in ("lexical_declaration", "variable_declaration"):
        return _constant([name for each in named(inner) for name in declared(each.child_by_field_name("name"))], inner)
    if inner.type.endswith(("_declaration", "_signature")) and field(inner, "name"):
        return Statement("definition", [field(inner, "name")])
    if inner.type == "empty_statement" or (inner.type == "string" and javascript_string(inner) == "use strict"):
        return Statement("nothing")
    if inner.type in ("pair", "shorthand_property_identifier", "method_definition", "export_specifier"):
        key = field(inner, "key") or field(inner, "alias") or field(inner, "name") or text(inner)
        return _constant(["exports." + key.strip("\"'")], inner)
    if (target := field(inner, "left").removeprefix("module.")).startswith("exports."):
        return _constant([target], inner)
    return Statement("loose")


def exports_in(node: Node) -> list[Node]:
    """The entries of `module.exports = {…}` or `export {…}`, so that one more does not change the others."""
    inner = named(node)[0] if node.type in ("expression_statement", "export_statement") else node
    if inner.type == "export_clause" and not node.child_by_field_name("source"):
        return named(inner)
    value = inner.child_by_field_name("right")
    return named(value) if value and value.type == "object" and field(inner, "left") == "module.exports" else []


def _javascript_call(call: Node) -> Statement:
    words: list[str] = []
    callee = call.child_by_field_name("function")
    while callee and callee.type in ("member_expression", "call_expression"):
        words += filter(None, [field(callee, "property")])
        callee = callee.child_by_field_name("object") or callee.child_by_field_name("function")
    first, *marks = text(callee) if callee and callee.type == "identifier" else "", *reversed(words)
    if first in JS_OWNERS and marks and marks[0] in JS_TESTS | JS_SUITES | JS_HOOKS:
        first, *marks = marks
    arguments = named(call.child_by_field_name("arguments"))
    if first in JS_HOOKS:
        return Statement("hook", [])
    if first not in JS_TESTS | JS_SUITES or not arguments or not JS_MARKS.issuperset(marks):
        return Statement("loose")
    title = arguments[0] if arguments[0].type not in FUNCTIONS else None
    is_exclusive = "only" in marks or first in ("fit", "fdescribe")
    body = arguments[-1].child_by_field_name("body") or (arguments[1:] or arguments)[0].child_by_field_name("body")
    if first in JS_SUITES and body:
        is_plain = first in ("describe", "suite", "context") and not marks and len(arguments) == 2
        return Statement("suite", [_title(title)], title, body, is_plain, is_exclusive)
    return Statement("test", [_title(title)], title, is_exclusive=is_exclusive)


def _title(node: Node | None) -> str:
    """What is only known when it runs is written as in a template."""
    pieces = []
    pending = [node] if node else []
    while pending:
        part = pending.pop()
        if (
            part.type in ("template_string", "template_substitution", "parenthesized_expression")
            or field(part, "operator") == "+"
        ):
            pending += reversed(named(part))
        elif part.type == "string":
            pieces.append(javascript_string(part))
        elif part.type in ("string_fragment", "escape_sequence"):
            pieces.append(text(part).removeprefix("\\"))
        else:
            pieces.append("${" + ".".join(text(each) for each in walk(part) if "identifier" in each.type) + "}")
    return "".join(pieces)


def _go(node: Node, _marks: Sequence[Node]) -> Statement:
    title = node.child_by_field_name("name")
    name = text(title)
    if node.type == "package_clause":
        return Statement("hook")
    if node.type == "method_declaration" and not name.startswith("Test"):
        receiver = walk(node.child_by_field_name("receiver") or node)
        owner = [text(each) for each in receiver if each.type == "type_identifier"][:1]
        return Statement(
            "loose" if name.startswith(("Setup", "SetUp", "TearDown", "BeforeTest")) else "definition", owner
        )
    if name in ("init", "TestMain"):
        return Statement("loose", [name])
    if title and node.type.startswith(("function", "method")):
        kind = next((kind for kind in ("Test", "Example", "Fuzz", "Benchmark") if name.startswith(kind)), "")
        return Statement("test" if kind and not name[len(kind) :][:1].islower() else "definition", [name], title)
    specs = (
        each
        for each in walk(node, lambda each: not each.type.endswith("_spec"))
        if each.type.endswith(("_spec", "_alias"))
    )
    names = [text(each) for spec in specs for each in spec.children_by_field_name("name") if each.is_named]
    if names == ["_"]:  # either a Ginkgo suite, a check of a type, or a call made for its effects
        is_harmless = field(node if node.type == "var_spec" else named(node)[0], "type") or "Describe(" in text(node)
        return Statement("generator" if is_harmless else "loose")
    return _constant(names, node)


def rust_attribute(mark: Node) -> str:
    return "".join(text(named(mark)[0]).split()) if named(mark) else ""


def is_rust_test(marks: Sequence[Node]) -> bool:
    return any(rust_attribute(mark).partition("(")[0].rpartition("::")[2] in RUST_TESTS for mark in marks)


def _rust(node: Node, marks: Sequence[Node]) -> Statement:
    title, body = node.child_by_field_name("name"), node.child_by_field_name("body")
    attributes = [rust_attribute(mark) for mark in marks]
    if node.type == "function_item" and is_rust_test(marks):
        return Statement("test", [text(title)], title)
    if node.type == "mod_item" and body:
        is_plain = all(each == "cfg(test)" or each.startswith("allow(") for each in attributes)
        return Statement("suite", [text(title)], title, body, is_plain)
    if node.type == "empty_statement" or (
        node.type == "inner_attribute_item" and rust_attribute(node).startswith("allow(")
    ):
        return Statement("nothing")
    if node.type == "inner_attribute_item" or any(each.startswith(("macro_use", "ctor")) for each in attributes):
        return Statement("hook")
    if node.type == "impl_item":
        owner = walk(node.child_by_field_name("type") or node)
        return Statement(
            "definition",
            [text(each) for each in owner if each.type.endswith(("type_identifier", "primitive_type"))][:1] or ["impl"],
        )
    if node.type in ("mod_item", "macro_invocation", "expression_statement"):
        return Statement("generator", [text(title)] if title else [])
    return Statement("definition", [text(title)]) if title else Statement("hook")


def _java(node: Node, _marks: Sequence[Node]) -> Statement:
    title = node.child_by_field_name("name")
    modifiers = [each for child in node.children if child.type == "modifiers" for each in named(child)]
    annotations = {field(each, "name").rpartition(".")[2] for each in modifiers} - {"SuppressWarnings", "DisplayName"}
    if node.type == "class_declaration":
        bases = [text(named(each)[0]) for each in node.children if each.type in ("superclass", "super_interfaces")]
        is_plain = "Test" in text(title) and not bases and not annotations and "abstract" not in text(node.children[0])
        return Statement("suite", [text(title)], title, node.child_by_field_name("body"), is_plain, bases=bases)
    is_old_style = text(title).startswith("test") and "public" in text(node.children[0]) and not annotations
    if node.type == "method_declaration" and (annotations & JAVA_TESTS or is_old_style):
        return Statement("test", [text(title)], title)
    names = [text(title)] if title else [field(each, "name") for each in node.children_by_field_name("declarator")]
    if node.type == "package_declaration":
        return Statement("nothing")
    is_hook = annotations or not names or node.type == "constructor_declaration" or names[0] in ("setUp", "tearDown")
    return Statement("hook" if is_hook else "definition", names)


_CLASSIFIERS: dict[str, Callable[[Node, Sequence[Node]], Statement]] = {
    "python": _python,
    "javascript": _javascript,
    "go": _go,
    "rust": _rust,
    "java": _java,
}
