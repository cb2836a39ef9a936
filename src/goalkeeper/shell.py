"""The one reader of shell text: the simple commands in it, and the folder that each runs in.

The reading is rough and never fails. What it cannot follow, such as a variable, stays in the words as written. A hook
runs it before each of an agent's tools, so it imports nothing slow.
"""

import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*['"]?(\w+)['"]?(.*)\n(?:.*\n){0,5000}?[ \t]*\1$""", re.MULTILINE)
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
_WRAPPER = re.compile(
    r"(env|exec|time|nice|nohup|timeout|xargs|xvfb-run|cross-env|npx|bunx|uvx|c8|nyc)"
    r"|(uv|poetry|pipenv|pipx|conda) run|(bundle|npm|pnpm|yarn) (exec|dlx)"
)
_WRAPPER_OPTIONS_WITH_VALUE = {"--with", "--python", "--group", "--extra", "--project", "--package", "-p", "-u", "-n"}
_WRAPPER_ARGUMENT = re.compile(r"\w+=.*|-.*|\d+[smh]?", re.DOTALL)  # a variable, an option or a time limit
_MAX_NESTING = 4


class ShellCommand(NamedTuple):
    words: tuple[str, ...]
    folder: str  # "" is where the text starts, which for a check is the workspace's root
    redirects: dict[str, str]  # each operator, such as `>` or `2>`, with its file
    is_piped: bool  # its output goes to a pipe or into another command's arguments

    @property
    def stdin(self) -> str:
        return self.redirects.get("<", "")

    @property
    def stdout(self) -> str:
        return self.redirects.get(">") or self.redirects.get(">>", "")

    @property
    def captured(self) -> bool:
        """Say whether something else reads its output."""
        return self.is_piped or self.stdout not in ("", "/dev/null")


def commands_in(text: str, folder: str = "") -> list[ShellCommand]:
    """Give the commands that run a program, in order. A `cd` shows only in the folders of those after it."""
    return [each for each in all_commands_in(text, folder) if each.words and not _changes_folder(each.words)]


def all_commands_in(text: str, folder: str = "") -> list[ShellCommand]:
    """Give every command, with each `cd` and each bare redirection."""
    text = _HERE_DOCUMENT.sub(r"\2", text.replace("\r\n", "\n").replace("\\\n", " "))
    substitutions: dict[int, re.Match[str]] = {}

    def set_aside(match: re.Match[str]) -> str:
        substitutions[len(substitutions)] = match
        return f"${{output{len(substitutions) - 1}}}"

    for _ in range(_MAX_NESTING):
        text = _SUBSTITUTION.sub(set_aside, text)
    return list(_commands(text, folder, substitutions, is_piped=False))


def written_commands_in(text: str) -> Iterator[list[str]]:
    """Split a script at `&&` and `;`. The words keep their quotes, so that they can be written out again."""
    words: list[str] = []
    end = -1
    for token in _TOKEN.finditer(f"{text}\n"):
        if token[0] in ("&&", ";", "\n"):
            yield from filter(None, [words])
            words = []
        elif words and token.start() == end:
            words[-1] += token[0]
        elif token.lastgroup:  # it is no comment
            words.append(token[0])
        end = token.end()


def unwrapped(words: Sequence[str], also: Container[str] = ()) -> list[str]:
    """Take off what only starts the real program, such as `env A=1` or `uv run`. `also` names more such words."""
    start = 0
    while start < len(words):
        word = words[start]
        takes_a_value = word in _WRAPPER_OPTIONS_WITH_VALUE and word not in also
        if takes_a_value or _WRAPPER.fullmatch(" ".join(words[start : start + 2])):
            start += 2
        elif word in also or _WRAPPER.fullmatch(posixpath.basename(word)) or _WRAPPER_ARGUMENT.fullmatch(word):
            start += 1
        else:
            break
    return [word for word in words[start:] if not word.startswith("+")]  # as in `cargo +nightly test`


def locate(folder: str, word: str) -> str:
    """The workspace-relative path that a word names. A leading variable, as in `$ROOT/x`, is taken for the folder."""
    path = posixpath.normpath(posixpath.join(folder, re.sub(r"^\$[^/]*(/|$)", "", word)))
    return "" if path == "." else path


def _commands(
    text: str, folder: str, substitutions: dict[int, re.Match[str]], *, is_piped: bool
) -> Iterator[ShellCommand]:
    outer_folders: list[str] = []
    for words, redirects, operator in _split(text, substitutions):
        for number in _PLACEHOLDER.findall(" ".join([*words, *redirects.values()])):
            if inner := substitutions.pop(int(number), None):
                yield from _commands(inner[1] or inner[2] or "", folder, substitutions, is_piped=True)
        if words or redirects:
            yield ShellCommand(tuple(words), folder, redirects, is_piped or operator == "|")
        if _changes_folder(words) and len(words) > 1:
            folder = locate(folder, words[-1])
        if operator == "(":
            outer_folders.append(folder)
        elif operator == ")" and outer_folders:
            folder = outer_folders.pop()


def _changes_folder(words: Sequence[str]) -> bool:
    return bool(words) and words[0] in ("cd", "pushd")


def _split(text: str, substitutions: dict[int, re.Match[str]]) -> Iterator[tuple[list[str], dict[str, str], str]]:
    """Give each command's words, its redirections, and the operator that ends it."""

    def as_written(placeholder: re.Match[str]) -> str:
        inner = substitutions.pop(int(placeholder[1]), None)
        return _PLACEHOLDER.sub(as_written, inner[0]) if inner else placeholder[0]

    def unquoted(quoted: re.Match[str]) -> str:
        if quoted[1]:  # nothing is substituted inside single quotes
            return _PLACEHOLDER.sub(as_written, quoted[1])
        return quoted[3] or (quoted[2] or "").replace('\\"', '"')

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
            word = _QUOTING.sub(unquoted, token["word"])
            if redirect:
                redirects[redirect], redirect = word, None
            elif words or word not in _KEYWORDS:
                words.append(word)
