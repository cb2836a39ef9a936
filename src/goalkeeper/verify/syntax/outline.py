"""The tests that a file holds, and the ids under which their runners report them."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from goalkeeper.verify.syntax.languages import language_of, parse, plain, python_refuses
from goalkeeper.verify.syntax.scopes import Outline, Unit

_TITLE_TOKEN = re.compile(r"(?P<placeholder>%[psdifjoO#$]|\$\{[^}]*\}|\$[\w.#]+)|%%|[^%$]+|.")


class Test(NamedTuple):
    path: str
    scope: tuple[str, ...]  # the enclosing classes, `describe` titles or Rust modules
    name: str
    text: str
    heirs: tuple[tuple[str, ...], ...] = ()  # the classes in the same file that inherit it
    subtests: tuple[str, ...] = ()  # the titles given to `t.test` inside it, which tape reports alone

    @property
    def qualified_name(self) -> str:
        return qualified(self.path, self.scope, self.name)

    def is_reported_as(self, test_id: str) -> bool:
        """Whether the id, as a report gives it, is this test or one of its cases."""
        matches = _MATCHERS.get(language_of(self.path))
        first, _, repeat = test_id.rpartition(" #")  # a report numbers the ids that come twice
        return bool(matches and (matches(self, test_id) or (repeat.isdigit() and matches(self, first))))


def tests_in(path: str, content: bytes) -> list[Test]:
    if not language_of(path):
        return []
    return list(describe_tests(Outline(path, content)).values())


# Or pytest would collect these wherever a test imports them.
Test.__test__ = tests_in.__test__ = False  # type: ignore[attr-defined]


def describe_tests(outline: Outline) -> dict[Unit, Test]:
    heirs: dict[Unit, list[tuple[str, ...]]] = {}
    for scope in outline.scopes:
        for test in (test for base in scope.bases for test in base.tests if test.name not in scope.names):
            heirs.setdefault(test, []).append(scope.titles)
    return {
        test: Test(outline.path, test.scope.titles, test.name, test.text, tuple(heirs.get(test, ())), test.subtests)
        for test in outline.tests
    }


def has_syntax_error(path: str, content: bytes) -> bool:
    if not (language := language_of(path)):
        return False
    root = parse(path, plain(content))
    return python_refuses(content, root) if language == "python" else root.has_error


def qualified(path: str, scope: tuple[str, ...], name: str) -> str:
    separator = {"javascript": " > ", "rust": "::"}.get(language_of(path), ".")
    return separator.join(filter(None, (*scope, name)))


def _python(test: Test, test_id: str) -> bool:
    place, _, rest = test_id.partition("::")
    *classes, name = rest.partition("[")[0].split("::")
    # parameterized and ddt number the methods that they make.
    is_numbered = name.removeprefix(test.name + "_")[:1].isdigit() and any(
        mark in test.text for mark in (".expand(", "data(")
    )
    if name != test.name and not is_numbered:
        return False
    module = test.path.removesuffix(".py").replace("/", ".")
    for scope in (test.scope, *test.heirs):
        in_junit = not classes and place != ".".join(scope) and ".".join(["", module, *scope]).endswith("." + place)
        if in_junit or (place == test.path and tuple(classes) == scope):
            return True
    return False


def _javascript(test: Test, test_id: str) -> bool:
    place, separator, rest = test_id.partition("::")
    if separator and language_of(place) == "javascript":
        return place == test.path and _fits(" > ".join((*test.scope, test.name)), rest)
    # TAP names no file. mocha joins titles with spaces and drops `#`, and node puts subtests after their test.
    titles = (*test.scope, test.name)
    forms = (" > ".join(titles), " ".join(titles).replace("#", ""), " > ".join((*titles, "${}")), *test.subtests)
    if any(_fits(form, each) for form in forms for each in (test_id.removeprefix(test.path + " > "), rest) if each):
        return True
    return bool(separator) and _fits(test.name, rest) and place in ("test", *test.scope[-1:], " ".join(test.scope))


def _fits(title: str, reported: str) -> bool:
    """In a title, `${…}`, `$name` and `%s` stand for any text."""
    pieces = [""]
    for token in _TITLE_TOKEN.finditer(title):
        if token["placeholder"]:
            pieces.append("")
        else:
            pieces[-1] += token[0].replace("%%", "%")
    if title == reported or len(pieces) == 1:
        return reported in (title, pieces[0])
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (position := reported.find(piece, position)) < 0:
            return False
        position += len(piece)
    return reported.startswith(pieces[0]) and reported[position:].endswith(pieces[-1])


def _go(test: Test, test_id: str) -> bool:
    """Only go.mod knows the whole import path, so a package is told by its last folder."""
    package, _, name = test_id.partition("::")
    folder, names = PurePosixPath(test.path).parent.name, name.split("/")
    *_, before, last = ["", *package.split("/")]
    in_package = (
        folder in ("", last) or package == "command-line-arguments" or (folder == before and last[1:].isdigit())
    )
    is_method = test.text.startswith("func (")  # of a testify suite, which runs it as a subtest
    return in_package and names[is_method : is_method + 1] == [test.name]


def _rust(test: Test, test_id: str) -> bool:
    """An id is the target, the modules, the name, and then a case if a macro made several."""
    parts = list(PurePosixPath(test.path.replace("-", "_")).with_suffix("").parts)
    roots = ["src"] if "src" in parts else ["tests", "benches", "examples"]
    start = max((index + 1 for index, part in enumerate(parts[:-1]) if part in roots), default=len(parts) - 1)
    modules = parts[start:-1] if parts[-1] in ("lib", "main", "mod") else parts[start:]
    names_target = "src" not in parts or modules[:1] == ["bin"]
    wanted = [*(modules[1:] if modules[:1] == ["bin"] else modules), *test.scope, test.name]
    words = test_id.split("::")
    has_cases = "rstest" in test.text or "test_case" in test.text
    found = (words[skip : skip + len(wanted)] if has_cases else words[skip:] for skip in (0, 1))
    return wanted in found or (names_target and words == wanted[1:])


def _java(test: Test, test_id: str) -> bool:
    place, _, name = test_id.partition("::")
    classes = "." + place.replace("$", ".")
    in_class = any(classes.endswith(".".join(["", *scope])) for scope in (test.scope, *test.heirs))
    return in_class and name.replace("[", "(").replace("{", "(").partition("(")[0] == test.name


_MATCHERS = {"python": _python, "javascript": _javascript, "go": _go, "rust": _rust, "java": _java}
