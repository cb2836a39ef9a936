"""A change's new and changed tests, as files that the old release does not have."""

import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise
from posixpath import basename, dirname, join
from typing import NamedTuple

import tree_sitter_go
import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from replay.corpus import Project
from replay.trees import File, Tree, differing

_GO, _RUST = Language(tree_sitter_go.language()), Language(tree_sitter_rust.language())
_GO_TEST = re.compile(rb"^func (Test|Example|Fuzz)", re.MULTILINE)
_SUFFIX = b"_drafted"


def draft_of(project: Project, old: Tree, new: Tree) -> Tree:
    """A test file that is new keeps its name, and so does its data. One that changed is copied under another."""
    changed = [path for path in differing(old, new) if path in new]
    added = {path: new[path] for path in changed if path not in old and project.is_test(path)}
    modules = [path for path in changed if project.is_test_module(path)]
    if project.language == "Go":
        tests = _go_tests(modules, old, new)
        return {path: file for path, file in added.items() if not path.endswith(".go")} | tests if tests else {}
    tests = {path if path in added else _renamed(path): new[path] for path in modules}
    if project.language == "Rust" and not tests:
        tests = _rust_inline_tests([path for path in changed if project.is_source(path)], old, new)
    # pytest's settings are no test and no data.
    return {path: file for path, file in added.items() if basename(path) != "conftest.py"} | tests if tests else {}


def _renamed(path: str) -> str:
    """A name that the same runner collects."""
    name = basename(path)
    return join(dirname(path), name.replace(".", "_drafted.", 1) if name.startswith("test") else f"drafted_{name}")


def inline_tests(file: File | None) -> list[bytes]:
    """What a Rust file compiles only for its tests. Of a module, that is what lies between its braces."""
    found = []
    for mark, item in pairwise(Parser(_RUST).parse(file.content).root_node.children if file else []):
        if mark.text in (b"#[cfg(test)]", b"#[test]") and item.type != "attribute_item":
            body = item.child_by_field_name("body") if item.type == "mod_item" else None
            found.append(body.text[1:-1] if body else b"%s %s" % (mark.text, item.text))
    return found


def _rust_inline_tests(sources: list[str], old: Tree, new: Tree) -> dict[str, File]:
    """Moved into `tests/`, where they compile only if they keep to the crate's public names."""
    crate = tomllib.loads(new["Cargo.toml"].content.decode())["package"]["name"].replace("-", "_").encode()
    found = {}
    for path in (path for path in sources if path.endswith(".rs")):
        if (bodies := inline_tests(new[path])) and bodies != inline_tests(old.get(path)):
            body = re.sub(rb"\b(super|crate)::", crate + b"::", b"\n".join([b"use crate::*;", *bodies]))
            found[f"tests/drafted_{path.replace('/', '_')}"] = File(b"extern crate %s;\n%s" % (crate, body))
    return found


class _Declaration(NamedTuple):
    path: str
    node: Node
    names: frozenset[bytes]  # a method goes by its receiver's type, since the two are copied together
    mentions: frozenset[bytes]


def _go_tests(modules: list[str], old: Tree, new: Tree) -> dict[str, File]:
    """A package's files share their names, so only what changed, and what uses that, is copied and renamed."""
    found = {}
    for folder in sorted({dirname(path) for path in modules}):
        known = {each.node.text for each in _go_declarations(old, folder)}
        declarations = list(_go_declarations(new, folder))
        names = {name for each in declarations if each.node.text not in known for name in each.names}
        while more := {name for each in declarations if each.mentions & names for name in each.names} - names:
            names |= more
        for path in dict.fromkeys(each.path for each in declarations if each.names & names):
            kept = (each.node for each in declarations if each.path == path and each.names & names)
            body = b"\n\n".join(_go_renamed(node, names) for node in kept)
            found[join(folder, f"drafted_{basename(path)}")] = File(_go_header(new[path], body) + body + b"\n")
    return found if any(_GO_TEST.search(file.content) for file in found.values()) else {}


def _go_declarations(tree: Tree, folder: str) -> Iterator[_Declaration]:
    for path in sorted(path for path in tree if dirname(path) == folder and path.endswith("_test.go")):
        for node in Parser(_GO).parse(tree[path].content).root_node.children:
            if node.type == "method_declaration":
                names = _descendants(node.child_by_field_name("receiver"), "type_identifier")
            elif node.type == "function_declaration":
                names = [node.child_by_field_name("name")]
            else:
                specs = _descendants(node, "var_spec", "const_spec", "type_spec", "type_alias")
                names = [name for spec in specs for name in spec.children_by_field_name("name")]
            mentions = frozenset(each.text for each in _descendants(node, "identifier", "type_identifier"))
            declared = frozenset(name.text for name in names) - {b"_", b",", b"init", b"TestMain"}
            yield _Declaration(path, node, declared, mentions)


def _go_renamed(node: Node, names: set[bytes]) -> bytes:
    text = node.text
    for use in reversed(_descendants(node, "identifier", "type_identifier")):
        if use.text in names and use.parent.type != "qualified_type":
            end = use.end_byte - node.start_byte
            text = text[:end] + _SUFFIX + text[end:]
    return text


def _go_header(file: File, body: bytes) -> bytes:
    """Its build tags, its package, and the imports that the body uses, since Go refuses any other."""
    root = Parser(_GO).parse(file.content).root_node
    names = _descendants(Parser(_GO).parse(body).root_node, "identifier", "package_identifier")
    used = {name.text for name in names if name.parent.type in ("selector_expression", "qualified_type")}
    lines = [file.content[: _descendants(root, "package_clause")[0].end_byte]]
    for spec in _descendants(root, "import_spec"):
        alias = spec.child_by_field_name("name")
        last = re.sub(rb"/v\d+\b", b"", spec.text).rpartition(b"/")[2]  # such as `go-cmp` or `yaml.v3`
        if (used | {b".", b"_"}).intersection([alias.text] if alias else re.findall(rb"\w+", last)):
            lines.append(b"import " + spec.text)
    return b"\n\n".join(lines) + b"\n\n"


def _descendants(node: Node, *types: str) -> list[Node]:
    return [node] if node.type in types else [each for child in node.children for each in _descendants(child, *types)]
