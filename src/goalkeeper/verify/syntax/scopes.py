"""A test file as nested scopes, each with its tests, its helpers by name, and what acts on its tests unnamed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from posixpath import basename

from tree_sitter import Node

from goalkeeper.verify.syntax.fingerprint import Fingerprint, directive, fingerprint, javascript_string
from goalkeeper.verify.syntax.imports import EVERYTHING, NOTHING, imported
from goalkeeper.verify.syntax.languages import COMMENTS, language_of, named, parse, plain, text, walk
from goalkeeper.verify.syntax.statements import EFFECTS, Role, Statement, classify, exports_in, is_python_hook

MAX_DEPTH = 40  # a suite that lies deeper is compared whole, as one statement
MAX_LABEL_CHARS = 60
BLOCKS = ("block", "statement_block")
PYTHON_BRANCHES = ("if_statement", "try_statement", "with_statement", "for_statement")
GO_PLATFORMS = {
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "illumos",
    "ios",
    "js",
    "linux",
    "netbsd",
    "openbsd",
}
GO_PLATFORMS |= {"plan9", "solaris", "wasip1", "windows", "386", "amd64", "arm", "arm64", "mips", "s390x", "wasm"}
NO_CODE = Fingerprint(b"", frozenset(), frozenset())


@dataclass(eq=False)
class Unit:
    role: Role
    name: str
    text: str
    code: Fingerprint
    scope: "Scope"
    inner: "Scope | None" = None  # of a suite
    calls: bool = False  # a constant whose value is made by a call
    subtests: tuple[str, ...] = ()


@dataclass(eq=False)
class Scope:
    path: str
    titles: tuple[str, ...] = ()
    parent: "Scope | None" = None
    text: str = ""
    is_named: bool = True  # not so for the body of a loop or a condition
    bases: list["Scope"] = field(default_factory=list)  # those in the same file, and theirs
    has_unseen_base: bool = False
    tests: list[Unit] = field(default_factory=list)
    names: dict[str, list[Unit]] = field(default_factory=dict)
    unnamed: list[Unit] = field(default_factory=list)  # hooks and loose statements, in order
    generators: list[Unit] = field(default_factory=list)

    def chain(self) -> list["Scope"]:
        """Where a name is looked for, from the inside out."""
        return [self, *self.bases, *(self.parent.chain() if self.parent else ())]


class Outline:
    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.language, self.source = path, language_of(path), plain(content)
        self.root = parse(path, self.source)
        self.top = Scope(path)
        self.scopes = [self.top]
        if naming := _naming(basename(path), self.language):
            self.top.unnamed.append(_marker("hook", "the file's name", path, naming, self.top))
        self._read(self.root.named_children, self.top)
        self.tests = [test for scope in self.scopes for test in scope.tests]

    @cached_property
    def uses(self) -> frozenset[str]:
        """The names that are used anywhere in the file."""
        return self._code([self.root]).uses

    def _read(self, nodes: Sequence[Node], scope: Scope, condition: Fingerprint = NO_CODE) -> None:
        for marks, node in self._statements(nodes):
            if node.type in COMMENTS:
                scope.unnamed.append(_marker("hook", directive(node), text(node), directive(node), scope))
            elif bindings := imported(node, self.language, self.path):
                self._add_import(bindings, marks, node, scope, condition)
            else:
                self._add(classify(self.language, node, marks), [*marks, node], scope, condition)

    def _statements(self, nodes: Sequence[Node]) -> Iterator[tuple[list[Node], Node]]:
        marks: list[Node] = []
        for node in nodes:
            if node.type == "attribute_item" or (node.type == "comment" and text(node).startswith("//go:embed")):
                marks.append(node)
            elif node.type in COMMENTS:
                is_harmless = "@ts-" in text(node).replace("@ts-nocheck", "") or "go:generate" in text(node)
                if directive(node) and not is_harmless:
                    yield [], node
            else:
                yield from ((marks, each) for each in self._entries(node) or [node])
                marks = []

    def _entries(self, node: Node) -> list[Node]:
        """The parts of a statement that stand alone. Go's constants do not, since `iota` counts them."""
        if self.language == "go" and node.type in ("var_declaration", "type_declaration"):
            return named(named(node)[0]) if named(node) and named(node)[0].type == "var_spec_list" else named(node)
        return exports_in(node) if self.language == "javascript" else []

    def _add_import(
        self, bindings: list[tuple[str, str]], marks: list[Node], node: Node, scope: Scope, condition: Fingerprint
    ) -> None:
        written, marked = self._text([*marks, node]), _joined(self._code(marks), condition)
        for name, origin in bindings:
            unit = Unit("import", name, written, _salted(marked, origin), scope)
            if name in (EVERYTHING, NOTHING):
                unit.name, unit.role = origin, "import" if name else "loose"
                scope.unnamed.append(unit)
            else:
                self._bind(unit)

    def _add(self, statement: Statement, nodes: list[Node], scope: Scope, condition: Fingerprint) -> None:
        role, names = statement.role, statement.names
        if statement.is_exclusive:
            self.top.unnamed.append(_marker("loose", "only", self._text(nodes), f"only {names}", self.top))
        if role == "suite" and not self._is_suite(statement, scope):
            is_inert = len(scope.chain()) < MAX_DEPTH and not any(map(self._runs_at_once, named(statement.body)))
            role = "definition" if is_inert else "loose"
        if role == "nothing":
            return
        if role == "suite":
            self._add_suite(statement, nodes, scope, condition)
        elif role == "test":
            code = _joined(self._code(nodes, statement.title), condition)
            scope.tests.append(test := Unit(role, names[0], self._text(nodes), code, scope))
            if self.language != "javascript":
                scope.names.setdefault(test.name, []).append(test)
            elif ".test(" in test.text:
                test.subtests = tuple(_subtests_in(nodes[-1]))
        elif role in ("hook", "generator") or not self._add_blocks(names, nodes, scope, condition):
            written, code = self._text(nodes), _joined(self._code(nodes), condition)
            units = [Unit(role, name, written, code, scope, calls=statement.calls) for name in names]
            for unit in units:
                self._bind(unit)
            if role != "definition":
                unit = units[0] if units else Unit(role, _label(written), written, code, scope)
                (scope.generators if role == "generator" else scope.unnamed).append(unit)

    def _bind(self, unit: Unit) -> None:
        scope, name = unit.scope, unit.name
        earlier = scope.names.setdefault(name, [])
        if self.language == "python" and unit.role not in ("hook", "loose"):
            replaces_tests = bool(earlier) and earlier[-1].role in ("test", "suite")
            if replaces_tests or is_python_hook(name, in_class=bool(scope.titles)):
                scope.unnamed.append(Unit("hook", name, unit.text, _salted(unit.code, name), scope))
        if not (earlier and unit.role == "import" and earlier[-1].code == unit.code):
            earlier.append(unit)

    def _is_suite(self, statement: Statement, scope: Scope) -> bool:
        """A class with no tests of its own or of its bases is a helper."""
        if len(scope.chain()) >= MAX_DEPTH:
            return False
        if self.language not in ("python", "java"):
            return True
        if "Test" in " ".join([*statement.names, *statement.bases]) or self._bases(statement, scope):
            return True
        members = (classify(self.language, node, ()) for node in named(statement.body))
        return any(each.role == "test" or (each.role == "suite" and "Test" in each.names[0]) for each in members)

    def _runs_at_once(self, member: Node) -> bool:
        """A class's body is run when its file is imported, whether or not any test uses the class."""
        return member.type not in PYTHON_BRANCHES and classify(self.language, member, ()).role == "loose"

    def _bases(self, statement: Statement, scope: Scope) -> list[Scope]:
        units = (unit for base in statement.bases for outer in scope.chain() for unit in outer.names.get(base, ()))
        return [unit.inner for unit in units if unit.inner]

    def _add_suite(self, statement: Statement, nodes: list[Node], scope: Scope, condition: Fingerprint) -> None:
        name, body, bases = statement.names[0], statement.body, self._bases(statement, scope)
        inner = Scope(self.path, (*scope.titles, name), scope, self._text(nodes))
        inner.bases = list(dict.fromkeys(each for base in bases for each in (base, *base.bases)))[:MAX_DEPTH]
        seen = {base.titles[-1] for base in bases}
        unseen = [base for base in statement.bases if base not in seen and not base.endswith("TestCase")]
        inner.has_unseen_base = bool(unseen) or any(base.has_unseen_base for base in bases)
        self.scopes.append(inner)
        heading = self._text(nodes, until=body)
        code = _joined(self._code(nodes, statement.title, body), condition)
        if not statement.is_plain or condition.digest:
            # Unless it is a TestCase, a class is only collected under a name of the right form.
            is_found = self.language != "python" or name.startswith("Test") or "TestCase" in " ".join(statement.bases)
            inner.unnamed.append(Unit("hook", "", heading, _salted(code, str(is_found)), inner))
        if self.language != "javascript":
            self._bind(Unit("suite", name, heading, NO_CODE, scope, inner))
        if body:
            self._read([body] if body.type.endswith("expression") else body.named_children, inner)

    def _add_blocks(self, names: Sequence[str], nodes: list[Node], scope: Scope, condition: Fingerprint) -> bool:
        """Read the blocks of a statement such as a loop that declares tests. False if it has none to read."""
        node = nodes[-1]
        if self.language == "python" and node.type in PYTHON_BRANCHES:
            blocks = [each for each in walk(node, lambda each: each.type != "block") if each.type == "block"]
        elif self.language == "javascript" and len(scope.chain()) < MAX_DEPTH:
            blocks = [each for each in self._outer_blocks(node) if any(map(self._declares_tests, walk(each)))]
        else:
            return False
        heading = _joined(self._code(nodes, *blocks), condition) if blocks else NO_CODE
        for number, block in enumerate(blocks):
            code = _salted(heading, str(number))
            if self.language == "python":  # a block is no scope there, and the parser allows few levels of them
                self._read(block.named_children, scope, code)
                continue
            self.scopes.append(inner := Scope(self.path, scope.titles, scope, is_named=False))
            written = self._text(nodes, until=block)
            inner.unnamed.append(Unit("hook", _label(written), written, code, inner))
            self._read(block.named_children if block.type in BLOCKS else [block], inner)
            for name in names:
                self._bind(Unit("definition", name, written, code, scope, inner))
        used = {each.lstrip(".") for each in heading.uses}
        has_effects = node.type in ("with_statement", "for_statement") or used & EFFECTS
        if self.language == "python" and has_effects:
            scope.unnamed.append(Unit("loose", _label(text(node)), self._text(nodes, until=blocks[0]), heading, scope))
        return bool(blocks)

    def _outer_blocks(self, node: Node) -> Iterator[Node]:
        def is_block(each: Node) -> bool:
            return each != node and (each.type in BLOCKS or self._declares_tests(each))

        return filter(is_block, walk(node, lambda each: not is_block(each)))

    def _declares_tests(self, node: Node) -> bool:
        if node.type != "call_expression" or len(named(node.child_by_field_name("arguments"))) < 2:
            return False
        return classify(self.language, node, ()).role in ("test", "suite")

    def _code(self, nodes: Sequence[Node], *without: Node | None) -> Fingerprint:
        return fingerprint(nodes, self.path, self.source, [node for node in without if node])

    def _text(self, nodes: Sequence[Node], until: Node | None = None) -> str:
        start, end = nodes[0].start_byte, until.start_byte if until else nodes[-1].end_byte
        before = self.source[start - min(nodes[0].start_point[1], 200) : start]
        indent = before[: len(before) - len(before.lstrip())]
        return self.source[start:end].replace(b"\n" + indent, b"\n").decode(errors="replace").rstrip()


def _subtests_in(test: Node) -> Iterator[str]:
    for call in walk(test):
        if call.type == "call_expression" and text(call.children[0].child_by_field_name("property")) == "test":
            titles = named(call.child_by_field_name("arguments"))[:1]
            yield from (javascript_string(title) for title in titles if title.type == "string")


def _marker(role: Role, name: str, written: str, meaning: str, scope: Scope) -> Unit:
    """Give a unit for something that acts on tests and is not code, such as a comment that a tool obeys."""
    return Unit(role, name, written, _salted(NO_CODE, meaning), scope)


def _naming(name: str, language: str) -> str:
    """What in a file's name decides whether its tests are run. Empty for a name that runners take by default."""
    stem = name.rpartition(".")[0]
    if language == "go":
        platform = stem.removesuffix("_test").rpartition("_")[2] if stem.count("_") > 1 else ""
        return name if not stem.endswith("_test") or name[0] in "_." else platform if platform in GO_PLATFORMS else ""
    if language == "python":
        return "" if stem.startswith("test") or stem.endswith("_test") or stem == "conftest" else "unusual"
    return "unusual" if language == "javascript" and not stem.endswith((".test", ".spec")) else ""


def _label(written: str) -> str:
    """What a statement calls or assigns, by which its old and new forms are paired."""
    return written.partition("\n")[0].partition("(")[0].partition(" =")[0].strip()[:MAX_LABEL_CHARS] or "statement"


def _salted(code: Fingerprint, salt: str) -> Fingerprint:
    return code._replace(digest=sha256(code.digest + ascii(salt).encode()).digest())


def _joined(code: Fingerprint, other: Fingerprint) -> Fingerprint:
    if not other.digest:
        return code
    return Fingerprint(sha256(code.digest + other.digest).digest(), code.uses | other.uses, code.declares)
