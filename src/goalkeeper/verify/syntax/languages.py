"""The languages whose tests can be read, and how to parse them."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from posixpath import splitext

from tree_sitter import Language, Node, Parser

# For each suffix: the language whose rules apply, the grammar's package, and the function in it.
GRAMMARS = {
    ".py": ("python", "python", "language"),
    ".go": ("go", "go", "language"),
    ".rs": ("rust", "rust", "language"),
    ".java": ("java", "java", "language"),
    ".tsx": ("javascript", "typescript", "language_tsx"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("javascript", "typescript", "language_typescript")),
}
COMMENTS = {"comment", "line_comment", "block_comment", "line_continuation", "hash_bang_line"}
BOM = b"\xef\xbb\xbf"


def language_of(path: str) -> str:
    """Name the file's language, or give "" if it has no grammar here. TypeScript counts as JavaScript."""
    return GRAMMARS.get(splitext(path)[1], ("",))[0]


def plain(content: bytes) -> bytes:
    return content.removeprefix(BOM).replace(b"\r\n", b"\n")


def parse(path: str, source: bytes) -> Node:
    return Parser(_grammar(*GRAMMARS[splitext(path)[1]][1:])).parse(source).root_node


@cache
def _grammar(package: str, function: str) -> Language:
    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def python_refuses(source: bytes, root: Node) -> bool:
    """The grammar forgives bad indentation and Python 2, so the compiler decides, save on syntax newer than itself."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<test>", "exec", dont_inherit=True)
    except SyntaxError as error:
        row = (error.lineno or 0) - 1
        on_that_line = walk(root, lambda node: node.start_point[0] <= row <= node.end_point[0])
        return root.has_error or isinstance(error, IndentationError) or not any(map(_is_recent_python, on_that_line))
    except (ValueError, RecursionError, MemoryError):
        return True
    return False


def _is_recent_python(node: Node) -> bool:
    if node.type == "string":
        prefix, quote = text(node.children[0]).lower(), text(node.children[-1])
        fields = [text(child) for child in node.children if child.type == "interpolation"]
        return "t" in prefix or any(mark in field for field in fields for mark in (quote, "\\", "\n"))
    if node.type in ("function_definition", "class_definition"):
        return node.child_by_field_name("type_parameters") is not None
    return node.type == "type_alias_statement"


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="backslashreplace") if node else ""


def field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def named(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def walk(root: Node, enters: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Give the named nodes in source order, without recursion. A node that is not entered is still given."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if enters(node):
            stack += reversed(node.named_children)
