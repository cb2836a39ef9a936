"""A digest of some code that no formatter changes, and the names that the code uses."""

import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from goalkeeper.verify.syntax.imports import imported
from goalkeeper.verify.syntax.languages import COMMENTS, field, language_of, named, text, walk

NAMES = {"identifier", "type_identifier", "package_identifier", "shorthand_property_identifier"}
NUMBERS = {"integer", "float", "number", "int_literal", "float_literal"}
VERBATIM = {"string_literal", "raw_string_literal", "interpreted_string_literal", "char_literal", "format_specifier"}
# With a single part, these mean just that part.
WRAPPERS = {"parenthesized_expression", "parenthesized_type", "formal_parameters", "required_parameter", "union_type"}
WRAPPERS |= {"tuple_pattern", "expression_statement", "parenthesized_list_splat"}
SYNONYMS = {"expression_list": "tuple", "pattern_list": "tuple_pattern", "concatenated_string": "string"}
BLOCKS = {"block", "statement_block", "program", "statement_list", "class_body", "switch_case"}
# Where each kind of node declares local names. An empty field stands for the whole node.
DECLARATIONS = {
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause", "for_in_statement"), "left"),
    **dict.fromkeys(("short_var_declaration", "range_clause"), "left"),
    **dict.fromkeys(("variable_declarator", "var_spec", "parameter_declaration", "formal_parameter"), "name"),
    **dict.fromkeys(("let_declaration", "parameter", "for_expression", "required_parameter"), "pattern"),
    **dict.fromkeys(("as_pattern_target", "lambda_parameters", "closure_parameters", "formal_parameters"), ""),
    "arrow_function": "parameter",
}
# Code that uses one of these may name a helper in a string.
LOOKUPS = {
    ".usefixtures",
    ".getfixturevalue",
    "lazy_fixture",
    ".lazy_fixture",
    "lf",
    "getattr",
    "globals",
    "MethodSource",
}
DIRECTIVES = ("//go:", "// +build", "@jest-environment", "@vitest-environment", "@ts-")

Part = Node | str


class Fingerprint(NamedTuple):
    digest: bytes
    uses: frozenset[str]  # a Python attribute has a dot before its name
    declares: frozenset[str]


def fingerprint(nodes: Sequence[Node], path: str, source: bytes, without: Collection[Node] = ()) -> Fingerprint:
    reader = _Reader(path, source, {node.id for node in without})
    tokens = []
    stack: list[Part] = list(reversed(nodes))
    while stack:
        part = stack.pop()
        if isinstance(part, str):
            tokens.append(part)
        elif part.type in VERBATIM or part.child_count == 0:
            tokens.append(reader.leaf(part))
        else:
            parts = reader.parts(part)
            if len(parts) != 1 or part.type not in WRAPPERS:
                tokens.append(f"{SYNONYMS.get(part.type, part.type)}/{len(parts)}")
            stack += reversed(parts)
    if reader.uses & LOOKUPS:
        reader.uses.update(mark + word for word in reader.strings for mark in ("", "."))
    return Fingerprint(sha256(ascii(tokens).encode()).digest(), frozenset(reader.uses), frozenset(reader.declares))


def declared(target: Node | None) -> list[str]:
    """The names in the target of an assignment. An attribute or an item is not one."""
    nodes = walk(target, lambda node: node == target or node.type.endswith(("pattern", "_list"))) if target else ()
    if target and target.type in ("attribute", "subscript"):
        return []
    return [text(node) for node in nodes if node.type in ("identifier", "shorthand_property_identifier_pattern")]


def directive(comment: Node) -> str:
    """The lines of a comment that a tool obeys."""
    lines = text(comment).splitlines()
    return " ".join(" ".join(line.split()) for line in lines if any(mark in line for mark in DIRECTIVES))


def javascript_string(node: Node) -> str:
    pieces = (text(child) for child in node.named_children)
    return "".join(
        piece[1] if piece in ("\\'", '\\"', "\\`") else _unescaped(piece) if piece[:1] == "\\" else piece
        for piece in pieces
    )


class _Reader:
    def __init__(self, path: str, source: bytes, left_out: set[int]) -> None:
        self._path, self._language, self._source, self._left_out = path, language_of(path), source, left_out
        self.uses: set[str] = set()
        self.declares: set[str] = set()
        self.strings: set[str] = set()

    def leaf(self, node: Node) -> str:
        word = text(node)
        if node.type in NAMES:
            self.uses.add(word)
        elif node.type in NUMBERS:
            return _number(word.lower(), keeps_type=self._language != "javascript")
        elif node.type == "string_literal":
            self.strings.add(word[1:-1])
            # Rust drops a line's end after a backslash, with the indentation that follows.
            first, *continued = word.split("\\\n")
            return "\\\n".join([first, *map(str.lstrip, continued)]) if "\\\\\n" not in word else word
        elif node.type == "regex_flags":
            return "".join(sorted(word))
        return word

    def parts(self, node: Node) -> list[Part]:
        kind = node.type
        if kind in ("string", "concatenated_string"):
            return self._python_string(node) if self._language == "python" else [repr(javascript_string(node))]
        if (where := DECLARATIONS.get(kind)) is not None:
            for target in node.children_by_field_name(where) if where else [node]:
                self.declares.update(declared(target))
        parts = self._children(node)
        if kind in BLOCKS:
            parts = self._with_imports_sorted([part for part in parts if _kind(part) != "empty_statement"])
        parts = getattr(self, f"_{self._language}")(node, parts) if self._language != "java" else parts
        closer = -2 if parts and _kind(parts[-1]) in ("]", "}", ">", "|") else -1
        is_tuple_of_one = kind in ("subscript", "tuple_pattern", "pattern_list") and sum(map(_is_comma, parts)) == 1
        if len(parts) >= -closer and _is_comma(parts[closer]) and not is_tuple_of_one:
            del parts[closer]
        return parts

    def _children(self, node: Node) -> list[Part]:
        """Some grammars give no node for some text, so what lies between the children counts too."""
        parts: list[Part] = []
        noise = ("(", ")") if node.type in ("for_clause", "for_statement", "token_tree") else ("(", ")", ";")
        position = node.start_byte
        for child in node.children:
            if child.start_byte > position and (gap := self._source[position : child.start_byte].strip(b" \t\n\f\\")):
                parts.append(repr(gap))
            position = child.end_byte
            if child.type in COMMENTS:
                parts += filter(None, [directive(child)])
            elif child.type not in noise and child.id not in self._left_out:
                parts.append(child)
        if rest := self._source[position : node.end_byte].strip(b" \t\n\f;"):
            parts.append(repr(rest))
        return parts

    def _with_imports_sorted(self, parts: list[Part]) -> list[Part]:
        result: list[Part] = []
        bindings = [imported(part, self._language, self._path) if isinstance(part, Node) else [] for part in parts]
        for are_imports, run in groupby(zip(parts, bindings, strict=True), key=lambda pair: bool(pair[1])):
            if are_imports:
                names = sorted(dict.fromkeys(each for _, some in run for each in some), key=_name_or_origin)
                self.declares.update(name for name, _ in names)
                result.append(repr(names))
            else:
                result += (part for part, _ in run)
        return result

    def _python(self, node: Node, parts: list[Part]) -> list[Part]:
        match node.type:
            case "attribute":
                self.uses.add("." + field(node, "attribute"))
                return [parts[0], field(node, "attribute")]
            case "keyword_argument":
                return [field(node, "name"), parts[-1]]
            case "parameters":  # a function that becomes a method gains `self`
                return [
                    part
                    for part in parts
                    if not _is_comma(part) and not (isinstance(part, Node) and part.text == b"self")
                ]
            case "class_definition":
                return [part for part in parts if not _is_empty(part, "argument_list")]
            case "block" if parts and isinstance(parts[0], Node) and is_docstring(parts[0]):
                return [repr(text(parts[0]).lstrip("rRuU").strip("\"'").split()), *parts[1:]]
        return parts

    def _python_string(self, node: Node) -> list[Part]:
        pieces: list[Part] = []
        for string in named(node) if node.type == "concatenated_string" else [node]:
            prefix = text(string.children[0]).lower()
            for child in string.children[1:-1]:
                if child.type == "interpolation":
                    pieces.append(child)
                elif piece := text(child):
                    piece = piece.replace("{{", "{").replace("}}", "}") if "f" in prefix else piece
                    pieces.append(piece if "r" in prefix else _unescaped(piece))
        parts: list[Part] = ["b" if "b" in prefix else "t" if "t" in prefix else ""]
        for is_text, run in groupby(pieces, key=lambda piece: isinstance(piece, str)):
            if is_text:
                self.strings.add(joined := "".join(map(str, run)))
                parts.append(repr(joined))
            else:
                parts += run
        return parts

    def _javascript(self, node: Node, parts: list[Part]) -> list[Part]:
        key = node.child_by_field_name("key") or node.child_by_field_name("name")
        if key and key.type == "string":
            return [javascript_string(key) if part == key else part for part in parts]
        match node.type:
            case "new_expression":
                return [part for part in parts if not _is_empty(part, "arguments")]
            case "object_type" | "interface_body" | "union_type":
                return [part for part in parts if _kind(part) not in (",", "|")]
            case "call_expression" if _kind(parts[-1]) == "template_string" and field(node, "function").endswith(
                ".each"
            ):
                cells = named(node.child_by_field_name("arguments"))  # a table, whose columns are lined up
                return [*parts[:-1], *("".join(text(c).split()) if c.type == "string_fragment" else c for c in cells)]
            case "jsx_element":
                return _jsx_children(parts)
        return parts

    def _go(self, node: Node, parts: list[Part]) -> list[Part]:
        if node.type == "function_declaration" and field(node, "name").startswith("Example"):
            parts.append(repr(_expected_output(node)))
        return [part for part in parts if _kind(part) != "\n"]

    def _rust(self, node: Node, parts: list[Part]) -> list[Part]:
        """rustfmt adds and removes braces around the body of a closure or a match arm, inside macros too."""
        if node.type in ("closure_expression", "match_arm"):
            parts = [part for part in parts if not _is_comma(part)]
            while (
                isinstance(body := parts[-1], Node)
                and body.type in ("block", "expression_statement")
                and len(named(body)) == 1
            ):
                parts[-1] = named(body)[0]
        elif node.type == "token_tree":
            return _without_optional_braces(parts)
        return parts


def _expected_output(example: Node) -> list[str]:
    """Go compares what an example prints with its last group of comments, if that begins with "Output:"."""
    lines: list[str] = []
    end_row = 0
    for comment in (each for each in walk(example) if each.type == "comment"):
        lines = lines if comment.start_point[0] <= end_row + 1 else []
        lines += (text(comment)[2:].removesuffix("*/").removeprefix(" ") + "\n").splitlines()
        end_row = comment.end_point[0]
    is_output = "".join(lines).lstrip().lower().startswith(("output:", "unordered output:"))
    return [line.rstrip() for line in lines] if is_output else []


def _without_optional_braces(parts: list[Part]) -> list[Part]:
    result: list[Part] = []
    pending = parts[::-1]
    while pending:
        part, before = pending.pop(), _kind(result[-1]) if result else ""
        inner = [each for each in part.children if each.type not in COMMENTS] if isinstance(part, Node) else []
        if before in ("|", "||", "=>") and inner and inner[0].type == "{" and all(each.type != ";" for each in inner):
            pending += [*([","] if before == "=>" else []), *inner[-2:0:-1]]
        elif not (_is_comma(part) and before == ","):
            result.append(part)
    return result


def _jsx_children(parts: list[Part]) -> list[Part]:
    """JSX drops white space that holds a line's end, and a formatter writes `{" "}` where it would be missed."""
    result: list[Part] = []
    for is_text, run in groupby(parts, key=lambda part: isinstance(part, Node) and _jsx_text(part) is not None):
        if not is_text:
            result += run
        elif words := "".join(_jsx_text(part) or "" for part in run if isinstance(part, Node)):
            result.append(repr(words))
    return result


def _jsx_text(node: Node) -> str | None:
    if node.type == "jsx_text":
        lines = f"<{text(node)}>".split("\n")
        lines = [lines[0].rstrip(), *map(str.strip, lines[1:-1]), lines[-1].lstrip()] if len(lines) > 1 else lines
        return " ".join(filter(None, "\n".join(lines)[1:-1].split("\n")))
    return " " if node.type == "jsx_expression" and node.text in (b'{" "}', b"{' '}") else None


def is_docstring(node: Node) -> bool:
    string = named(node)[0] if node.type == "expression_statement" and node.child_count == 1 else node
    return string.type == "string" and "f" not in text(string.children[0]).lower()


def _name_or_origin(binding: tuple[str, str]) -> tuple[str, str]:
    """Two imports of one name keep their order, since the later one wins."""
    return binding[0], "" if binding[0].isidentifier() else binding[1]


def _kind(part: Part) -> str:
    return part if isinstance(part, str) else part.type


def _is_comma(part: Part) -> bool:
    return _kind(part) == ","


def _is_empty(part: Part, kind: str) -> bool:
    return isinstance(part, Node) and part.type == kind and not named(part)


def _unescaped(piece: str) -> str:
    if "\\" not in piece:
        return piece
    with suppress(UnicodeError), warnings.catch_warnings(action="ignore"):
        return piece.encode("latin-1", "backslashreplace").decode("unicode_escape")
    return piece


def _number(word: str, *, keeps_type: bool) -> str:
    with suppress(ValueError):
        if "." in word or ("e" in word and "x" not in word):
            value = complex(word) if word.endswith("j") else float(word)
            return repr(value) if keeps_type else repr(value).removesuffix(".0")
    return word
