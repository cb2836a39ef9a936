"""What an import binds, name by name, so that the order and grouping of imports do not count."""

import posixpath
from collections.abc import Callable, Iterator

from tree_sitter import Node

from goalkeeper.verify.syntax.languages import field, named, text, walk

EVERYTHING = "*"  # in place of a name, for an import that binds names without listing them
NOTHING = ""  # in place of a name, for an import that is there for its effects

Bindings = Iterator[tuple[str, str]]


def imported(node: Node, language: str, path: str) -> list[tuple[str, str]]:
    """Give each name that a statement imports, with where it comes from. Any other statement gives none."""
    reader = _READERS.get((language, node.type))
    return list(reader(node, posixpath.dirname(path))) if reader else []


def _squeezed(node: Node | None) -> str:
    return "".join(text(node).split())


def _python(node: Node, folder: str) -> Bindings:
    module = "__future__" if node.type.startswith("future") else _squeezed(node.child_by_field_name("module_name"))
    if dots := len(module) - len(module.lstrip(".")):
        module = posixpath.normpath(posixpath.join(folder, "../" * (dots - 1), module[dots:])).replace("/", ".")
    if any(child.type == "wildcard_import" for child in node.children):
        yield EVERYTHING, module
    for each in node.children_by_field_name("name"):
        name, alias = _squeezed(each.child_by_field_name("name") or each), field(each, "alias")
        if not module and not alias:
            name = name.partition(".")[0]
        yield alias or name, f"{module}.{name}".lstrip(".")


def _module(source: Node, folder: str) -> str:
    name = text(source)[1:-1]
    return "./" + posixpath.normpath(f"{folder or '.'}/{name}") if name.startswith(".") else name.removeprefix("node:")


def _javascript(node: Node, folder: str) -> Bindings:
    if not (source := node.child_by_field_name("source")):
        return
    module, clause = _module(source, folder), named(node)[0]
    if clause == source:
        yield NOTHING, module
    for each in named(clause) if clause != source else ():
        if each.type == "named_imports":
            yield from (
                (field(one, "alias") or field(one, "name"), f"{module} {field(one, 'name')}") for one in named(each)
            )
        elif each.type == "namespace_import":
            yield text(named(each)[0]), module
        else:
            yield text(each), f"{module} default"


def _require(node: Node, folder: str) -> Bindings:
    found = []
    for declarator in named(node):
        target, value = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
        arguments = named(value.child_by_field_name("arguments")) if value else []
        if not (
            target and value and field(value, "function") == "require" and [a.type for a in arguments] == ["string"]
        ):
            return
        module = _module(arguments[0], folder)
        if target.type == "identifier":
            found.append((text(target), module))
        for each in named(target):
            local = each.child_by_field_name("value") or each
            if target.type != "object_pattern" or "identifier" not in local.type:
                return
            found.append((text(local), f"{module} {field(each, 'key') or text(each)}"))
    yield from found


def _go(node: Node, _folder: str) -> Bindings:
    for spec in (each for each in walk(node) if each.type == "import_spec"):
        package, alias = field(spec, "path")[1:-1], field(spec, "name")
        *_, before, last = ["", *package.split("/")]
        last = before if before and last[:1] == "v" and last[1:].isdigit() else last
        # Only the package knows its name, which is nearly always a word of its folder's.
        guesses = {last.replace("-", ""), *last.replace(".", "-").split("-")}
        yield from (
            (name, package) for name in ([{"_": NOTHING, ".": EVERYTHING}.get(alias, alias)] if alias else guesses)
        )


def _rust(node: Node, _folder: str) -> Bindings:
    pending = [("", named(node)[-1])]
    while pending:
        prefix, tree = pending.pop()
        if tree.type in ("use_list", "scoped_use_list"):
            path = _squeezed(tree.child_by_field_name("path"))
            members = named(tree.child_by_field_name("list") or tree)
            pending += [(f"{prefix}{path}::" if path else prefix, member) for member in members]
        else:
            is_renamed = tree.type == "use_as_clause"
            path = (prefix + _squeezed(tree.child_by_field_name("path") if is_renamed else tree)).removesuffix("::self")
            yield field(tree, "alias") or path.rpartition("::")[2], path


def _java(node: Node, _folder: str) -> Bindings:
    path = ".".join(map(_squeezed, named(node)))
    yield path.rpartition(".")[2], path


_READERS: dict[tuple[str, str], Callable[[Node, str], Bindings]] = {
    ("python", "import_statement"): _python,
    ("python", "import_from_statement"): _python,
    ("python", "future_import_statement"): _python,
    ("javascript", "import_statement"): _javascript,
    ("javascript", "lexical_declaration"): _require,
    ("javascript", "variable_declaration"): _require,
    ("go", "import_declaration"): _go,
    ("rust", "use_declaration"): _rust,
    ("java", "import_declaration"): _java,
}
