"""Rust keeps tests inside source files. This parts them from the product's code, and puts them back."""

from collections import Counter
from typing import NamedTuple

from tree_sitter import Node

from goalkeeper.verify.syntax.languages import BOM, COMMENTS, field, named, parse, text
from goalkeeper.verify.syntax.statements import is_rust_test, rust_attribute

MAX_DEPTH = 100


class Item(NamedTuple):
    """A test item, or a module or `impl` of the product's, which may hold some."""

    key: tuple[str, str, int]  # its kind, its name, and how many before it have both
    start: int  # of its first attribute or doc comment
    end: int
    opening: bytes = b""  # of a holder: as much of its heading as decides whether its tests are built
    inner: "Body | None" = None


class Body(NamedTuple):
    items: list[Item]
    start: int  # where a first item would go
    end: int


def tests_part(content: bytes) -> bytes:
    """Give the test items alone, each inside its modules. The result is empty if there are none."""
    source = content.removeprefix(BOM)
    tests = _tests(_file(source).items, source)
    if not tests or _is_all_tests(root := parse("lib.rs", source)):
        return tests
    return _conditions(named(root), "inner_attribute_item") + tests


# Or pytest would collect it wherever a test imports it.
tests_part.__test__ = False  # type: ignore[attr-defined]


def with_tests_of(candidate: bytes, other: bytes) -> bytes:
    """The candidate's product code, with the other's test items in place of its own."""
    if tests_part(candidate) == tests_part(other):
        return candidate
    source, other = candidate.removeprefix(BOM), other.removeprefix(BOM)
    pieces, position = [BOM if candidate.startswith(BOM) else b""], 0
    for start, end, replacement in sorted(_edits(_file(source), _file(other).items, other), key=lambda edit: edit[:2]):
        pieces += [source[position:start], replacement]
        position = end
    return b"".join([*pieces, source[position:]])


def _edits(body: Body, wanted: list[Item], other: bytes) -> list[tuple[int, int, bytes]]:
    edits = []
    missing = {item.key: item for item in wanted}
    for item in body.items:
        twin = missing.pop(item.key, None)
        if item.inner and (not twin or twin.inner):
            edits += _edits(item.inner, twin.inner.items if twin and twin.inner else [], other)
        else:
            edits.append((item.start, item.end, _tests([twin], other).rstrip() if twin else b""))
    for item in missing.values():
        if written := _tests([item], other):
            # A macro can only be used below its definition.
            at = body.start if item.key[0] == "macro_definition" or written.count(b"#[macro_use]") else body.end
            edits.append((at, at, b"\n" + written if at == body.end else written))
    return edits


def _tests(items: list[Item], source: bytes) -> bytes:
    pieces = []
    for item in items:
        if not item.inner:
            pieces.append(source[item.start : item.end] + b"\n")
        elif inner := _tests(item.inner.items, source):
            pieces.append(item.opening + inner + b"}\n")
    return b"".join(pieces)


def _file(source: bytes) -> Body:
    root = parse("lib.rs", source)
    if _is_all_tests(root):
        return Body([Item(("file", "", 0), 0, len(source.rstrip()))], 0, len(source))
    return _body(root, source, len(source), 0)


def _body(block: Node, source: bytes, end: int, depth: int) -> Body:
    items, counts, first = [], Counter[tuple[str, str]](), None
    before: list[Node] = []
    for node in block.named_children:
        if node.type == "attribute_item" or node.child_by_field_name("outer"):
            before.append(node)
        elif node.type not in COMMENTS and node.type != "inner_attribute_item":
            marks, start = [each for each in before if each.type == "attribute_item"], [*before, node][0].start_byte
            body, before, first = node.child_by_field_name("body"), [], start if first is None else first
            name = (node.type, field(node, "name") or "".join(f"{field(node, 'trait')}/{field(node, 'type')}".split()))
            key = (*name, counts[name])
            if _is_test_item(node, marks):
                items.append(Item(key, start, node.end_byte))
            elif body and node.type in ("mod_item", "impl_item", "trait_item") and depth < MAX_DEPTH:
                heading = _conditions(marks, "attribute_item") + source[node.start_byte : body.start_byte + 1]
                opening = heading + b"\n" + _conditions(named(body), "inner_attribute_item")
                inner = _body(body, source, body.end_byte - 1, depth + 1)
                items.append(Item(key, start, node.end_byte, opening, inner))
            else:
                continue
            counts[name] += 1
    return Body(items, end if first is None else first, end)


def _conditions(nodes: list[Node], kind: str) -> bytes:
    marks = (node for node in nodes if node.type == kind and rust_attribute(node).startswith("cfg("))
    return "".join(f"{text(mark)}\n" for mark in marks).encode()


def _is_test_item(node: Node, marks: list[Node]) -> bool:
    if node.type == "mod_item" and (field(node, "name") == "tests" or _is_all_tests(node.child_by_field_name("body"))):
        return True
    return is_rust_test(marks) or any(map(_needs_test, marks))


def _is_all_tests(block: Node | None) -> bool:
    return any(node.type == "inner_attribute_item" and _needs_test(node) for node in named(block))


def _needs_test(mark: Node) -> bool:
    """True for `cfg(test)` and `cfg(all(test, …))`. With `any` or `not`, the item is in the product too."""
    attribute = rust_attribute(mark)
    if not attribute.startswith("cfg(all("):
        return attribute == "cfg(test)"
    return any(text(term) == "test" for term in named(named(named(named(mark)[0])[-1])[-1]))
