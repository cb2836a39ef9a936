"""Source code: changes of constants and operators that leave it parsing, and what in it is only comment.

A language with a tree-sitter grammar is read by that. The others are read by their tokens alone.
"""

import ast
import re
import warnings
from collections.abc import Iterator

from tree_sitter import Node

from goalkeeper.verify.mutation.model import Splice
from goalkeeper.verify.mutation.values import opposite, other_number, scrambled
from goalkeeper.verify.syntax import languages
from goalkeeper.verify.syntax.fingerprint import NUMBERS, fingerprint
from goalkeeper.verify.syntax.imports import imported
from goalkeeper.verify.syntax.outline import has_syntax_error

_SHELLS = (".sh", ".bash", ".zsh")
_SLASHES = ".c .h .cc .cpp .hpp .cs .kt .scala .swift .dart .php .zig"
COMMENTS = {
    **dict.fromkeys((".rb", ".pl", ".r", ".jl", ".ex", ".exs", *_SHELLS), r"(?<![$\w{])#(?!!).*"),
    **dict.fromkeys(_SLASHES.split(), r"//.*|/\*[\s\S]*?\*/"),
    **dict.fromkeys((".lua", ".sql", ".hs"), r"--.*"),
}
_QUOTED = r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|`[^`]*`|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+\''''
_PAIRS = (("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("+", "-"), ("+=", "-="), ("&&", "||"), ("and", "or"))
_OPERATORS = {"*": "+", "/": "*", "%": "*", **dict(_PAIRS), **{new: old for old, new in _PAIRS}}
_SHELL_PAIRS = (("-eq", "-ne"), ("-lt", "-ge"), ("-gt", "-le"))  # `<`, `*` and `&&` mean other things there
_SHELL_OPERATORS = {**dict(_SHELL_PAIRS), **{new: old for old, new in _SHELL_PAIRS}}
# An operator counts only between spaces, which tells it from a generic's bracket or a pointer's star.
_TOKENS = (
    r"(?P<number>(?<![\w.$<>&{-])(?:0|[1-9]\d{0,17})(?:\.\d+)?(?![\w.<>]))|(?P<truth>\b(?:[Tt]rue|[Ff]alse)\b)"
    r"|(?<=\S )(?P<operator>[-+*/%<>=!&|]{1,3}|and|or|-[a-z]{2})(?= )|(?P<sign>(?<=return )-(?=[\w(]))"
)
_NAMES_A_MODULE = re.compile(r"\s*(import|from|#\s*include|use|extern|package)\b|.*require\(")
_PLAIN_NUMBER = re.compile(r"(?:0|[1-9]\d{0,17})(?:\.\d+)?")
_NUMBERS = {*NUMBERS, "integer_literal", "decimal_integer_literal", "decimal_floating_point_literal"}
_STRINGS = {"string", "string_literal", "interpreted_string_literal"}
_WITH_TWO_OPERANDS = ("binary_", "augmented_assignment", "compound_assignment", "assignment_")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_PLAIN_WORDS = re.compile(r"[\w ,.:!?-]{2,}")  # no placeholder, path or pattern, which might not compile once changed


def language_of(suffix: str, text: str) -> str | None:
    """The suffix by which its language is known here. A script may have only its first line to go by."""
    if suffix in COMMENTS or suffix in languages.GRAMMARS:
        return suffix
    found = re.match(r"#!.*\b(python|node|(?:ba|z|da)?sh\b)", text)
    return {"python": ".py", "node": ".js"}.get(found[1], ".sh") if found else None


def mutations(language: str, text: str) -> Iterator[Splice]:
    return _in_tree(f"source{language}", text) if language in languages.GRAMMARS else _among_tokens(language, text)


def _in_tree(path: str, text: str) -> Iterator[Splice]:
    def is_code(node: Node) -> bool:
        """Imports, and the test of `__name__` that makes a module a script, say nothing of what it does."""
        is_main_test = node.type == "comparison_operator" and languages.text(node).startswith("__name__")
        is_source = node.type == "export_statement" and node.child_by_field_name("source")
        return not (is_main_test or is_source or imported(node, languages.language_of(path), path))

    source, at_byte, at_character = text.encode(), 0, 0
    pending = [languages.parse(path, source)]
    while pending:
        node = pending.pop()
        if change := _change_of(node):
            at_byte, at_character = node.start_byte, at_character + len(source[at_byte : node.start_byte].decode())
            yield Splice(at_character, at_character + len(languages.text(node)), *change)
        elif is_code(node):
            pending += reversed(node.children)


def _change_of(node: Node) -> tuple[str, str] | None:
    """Give other text for a constant or an operator, and say which of the two it is."""
    if (node.child_count and node.type not in _STRINGS) or not (parent := node.parent):
        return None
    old = languages.text(node)
    if node.type in _NUMBERS and _PLAIN_NUMBER.fullmatch(old):
        return other_number(old), "constant"
    if node.type in ("true", "false"):
        return opposite(old), "constant"
    is_value = node.is_named and parent.type != "expression_statement"  # neither a type's name nor a docstring
    if node.type in _STRINGS and is_value and _PLAIN_WORDS.fullmatch(old[1:-1]):
        return scrambled(old), "constant"
    if old == "-" and parent.type.startswith("unary"):
        return "", "operator"
    is_between = parent.type.endswith("_operator") or parent.type.startswith(_WITH_TWO_OPERANDS)
    return (_OPERATORS[old], "operator") if is_between and old in _OPERATORS else None


def _among_tokens(language: str, text: str) -> Iterator[Splice]:
    operators = _SHELL_OPERATORS if language in _SHELLS else _OPERATORS
    for token in re.finditer(f"{COMMENTS[language]}|(?P<string>{_QUOTED})|{_TOKENS}", text):
        old, (start, end) = token[0], token.span()
        nearby = text[max(start - 200, 0) : start].rpartition("\n")[2]
        if token.lastgroup is None or _NAMES_A_MODULE.match(nearby):
            continue
        if token["number"]:
            yield Splice(start, end, other_number(old), "constant")
        elif token["truth"]:
            yield Splice(start, end, opposite(old), "constant")
        elif token["string"] and nearby.strip() and old[0] != "`" and _PLAIN_WORDS.fullmatch(old[1:-1]):
            yield Splice(start, end, scrambled(old), "constant")
        elif token["sign"]:
            yield Splice(start, end, "", "operator")
        elif token["operator"] in operators:
            yield Splice(start, end, operators[old], "operator")


def still_parses(language: str, text: str, mutated: str) -> bool:
    """A language with no grammar rests on like being swapped for like."""
    path = f"source{language}"
    return not has_syntax_error(path, mutated.encode()) or has_syntax_error(path, text.encode())


def gist(suffix: str, text: str) -> object:
    """Give a value that is the same for two versions of a file that differ only in whitespace and comments."""
    language = language_of(suffix, text)
    if language == ".py" and (tree := _python(text)):
        for node in ast.walk(tree):
            if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
                del node.body[0]
        return ast.dump(tree)
    if language != ".py" and language in languages.GRAMMARS:
        path, source = f"source{language}", text.encode()
        return fingerprint([languages.parse(path, source)], path, source).digest
    if language in COMMENTS and language not in (".hs", *_SHELLS):
        return [token for token in re.findall(rf"{COMMENTS[language]}|({_QUOTED}|\w+|\S)", text) if token]
    if suffix == ".json":
        return re.findall(rf"{_QUOTED}|\S", text)
    if suffix in (".md", ".txt", ".rst"):
        return text.split()
    has_comments = language or suffix in (".toml", ".yaml", ".yml", ".ini", ".cfg")
    lines = (line.rstrip() for line in text.split("\n"))
    return [line for line in lines if line and not (has_comments and re.match(r"\s*#(?!!)", line))]


def _python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
