"""A rough reading of shell text: the simple commands in it, and the folder that each runs in.

It never fails. What it cannot follow, such as a variable, stays in the words as written.
"""

import posixpath
import re
from collections.abc import Iterator

from goalkeeper.kernel.base import Value

_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*['"]?(\w+)['"]?(.*)\n(?:.*\n){0,500}?[ \t]*\1$""", flags=re.MULTILINE)
_SUBSTITUTION = re.compile(r"[$<]\(([^()]*)\)|`([^`]*)`")
_PLACEHOLDER = re.compile(r"\$\{output(\d+)\}")
_TOKEN = re.compile(
    r"""\#.*
      | (?P<redirect>\d?>&[\d-]|[\d&]?>>?|<+)
      | (?P<operator>&&|\|\||[;&|()\n])
      | (?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|[^\s;&|()<>'"\\])++)""",
    re.VERBOSE,
)
_QUOTING = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*+)"|\\(.)""")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "!", "{", "}"}
_MAX_NESTING = 4


class Step(Value, frozen=True):
    words: tuple[str, ...]
    folder: str  # "" is the workspace's root
    stdin: str = ""
    stdout: str = ""
    captured: bool = False  # its output goes to a pipe, a file or another command's arguments


def steps(text: str, folder: str) -> list[Step]:
    text = _HERE_DOCUMENT.sub(r"\2", text.replace("\r\n", "\n").replace("\\\n", " "))
    substitutions: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        substitutions.append(match[1] or match[2] or "")
        return f"${{output{len(substitutions) - 1}}}"

    for _ in range(_MAX_NESTING):
        text = _SUBSTITUTION.sub(set_aside, text)
    return list(_steps(text, folder, dict(enumerate(substitutions)), captured=False))


def locate(folder: str, word: str) -> str:
    """The workspace-relative path that a word names. A leading variable, as in `$ROOT/x`, is taken for the folder."""
    path = posixpath.normpath(posixpath.join(folder, re.sub(r"^\$[^/]*(/|$)", "", word)))
    return "" if path == "." else path


def _steps(text: str, folder: str, substitutions: dict[int, str], *, captured: bool) -> Iterator[Step]:
    outer_folders: list[str] = []
    for words, redirects, operator in _commands(text):
        for number in _PLACEHOLDER.findall(" ".join([*words, *redirects.values()])):
            yield from _steps(substitutions.pop(int(number), ""), folder, substitutions, captured=True)
        if words[:1] in (["cd"], ["pushd"]):
            folder = locate(folder, words[-1]) if len(words) > 1 else folder
        elif words:
            stdout = redirects.get(">") or redirects.get(">>", "")
            is_read = captured or operator == "|" or stdout not in ("", "/dev/null")
            yield Step(tuple(words), folder, redirects.get("<", ""), stdout, is_read)
        if operator == "(":
            outer_folders.append(folder)
        elif operator == ")" and outer_folders:
            folder = outer_folders.pop()


def _commands(text: str) -> Iterator[tuple[list[str], dict[str, str], str]]:
    """Each command's words, its redirections, and the operator that ends it."""
    words: list[str] = []
    redirects: dict[str, str] = {}
    redirect = None
    for token in _TOKEN.finditer(f"{text}\n"):
        if token["operator"]:
            yield words, redirects, token["operator"]
            words, redirects, redirect = [], {}, None
        elif token["redirect"] and ">&" not in token["redirect"]:
            redirect = token["redirect"].lstrip("1&")
        elif token["word"]:
            word = _QUOTING.sub(_unquoted, token["word"])
            if redirect:
                redirects[redirect], redirect = word, None
            elif words or word not in _KEYWORDS:
                words.append(word)


def _unquoted(match: re.Match[str]) -> str:
    return match[1] or match[3] or (match[2] or "").replace('\\"', '"')
