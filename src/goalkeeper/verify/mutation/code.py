"""Source code: changes of constants and operators that leave it parsing, and what in it is only comment."""

import ast
import re
import warnings
from collections.abc import Iterator

from goalkeeper.verify.mutation.model import Splice
from goalkeeper.verify.mutation.values import opposite, other_number, scrambled

_SHELLS = (".sh", ".bash", ".zsh")
_SLASHES = ".c .h .cc .cpp .hpp .cs .go .rs .java .kt .scala .swift .dart .php .zig .js .jsx .mjs .cjs .ts .tsx .mts"
COMMENTS = {
    **dict.fromkeys((".py", ".rb", ".pl", ".r", ".jl", ".ex", ".exs", *_SHELLS), r"(?<![$\w{])#(?!!).*"),
    **dict.fromkeys(_SLASHES.split(), r"//(?!go:).*|/\*[\s\S]*?\*/"),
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
_NAMES_A_MODULE = re.compile(r"\s*(import|from|export .* from|#\s*include|use|extern|package)\b|.*(require\(|__name__)")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_PLAIN_WORDS = re.compile(r"[\w ,.:!?-]{2,}")  # no placeholder, path or pattern, which might not compile once changed


def language_of(suffix: str, text: str) -> str | None:
    """The suffix by which its language is known here. A script may have only its first line to go by."""
    if suffix in COMMENTS:
        return suffix
    found = re.match(r"#!.*\b(python|node|(?:ba|z|da)?sh\b)", text)
    return {"python": ".py", "node": ".js"}.get(found[1], ".sh") if found else None


def mutations(language: str, text: str) -> Iterator[Splice]:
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
    """Only Python has a parser at hand. The others rest on like being swapped for like."""
    return language != ".py" or _python(mutated) is not None or _python(text) is None


def gist(suffix: str, text: str) -> object:
    """The same for two versions of a file that differ only in whitespace and comments."""
    language = language_of(suffix, text)
    if language == ".py" and (tree := _python(text)):
        for node in ast.walk(tree):
            if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
                del node.body[0]
        return ast.dump(tree)
    if language and language not in (".py", ".hs", *_SHELLS):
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
