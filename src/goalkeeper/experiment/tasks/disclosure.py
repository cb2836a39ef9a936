"""What an agent is shown of the new release: its notes, and its tests less those that only the grader has."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

_NOTES = re.compile(r"(docs?/(source/)?)?(change|history|news|readme)[^/]*", re.IGNORECASE)
_WORD = re.compile(rb"[A-Za-z_]\w*")

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def files_in(root: Path, paths: Iterable[str]) -> dict[str, Path]:
    found = (file for path in paths for file in (root / path, *(root / path).rglob("*")))
    return {file.relative_to(root).as_posix(): file for file in sorted(found) if file.is_file()}


def release_notes(old: Path, new: Path) -> str:
    """The lines that its change log and README have gained."""
    sections: list[tuple[str, str]] = []
    for path, file in files_in(new, ["."]).items():
        if _NOTES.fullmatch(path) and not any(file.stem == Path(seen).stem for seen, _ in sections):
            known = set(_lines(old / path)) if (old / path).is_file() else set()
            if added := [line for line in _lines(file) if line.strip() and line not in known]:
                sections.append((path, "\n".join(added)))
    return "".join(f"# Added to {path}\n\n{added}\n\n" for path, added in sections)


def words_in(files: Iterable[Path]) -> set[bytes]:
    return {word for file in files if file.suffix == ".py" for word in _WORD.findall(file.read_bytes())}


def withhold(files: Iterable[Path], share: float, old_words: set[bytes], new_names: set[bytes]) -> int:
    """Takes an even share of the new test functions out of these files, and returns how many.

    The last test to use one of the release's `new_names` stays, since nobody could guess that name.
    """
    sources = {file: file.read_bytes() for file in files if file.suffix == ".py"}
    mentions = Counter(word for source in sources.values() for word in _WORD.findall(source))
    owed, taken = 0.0, 0
    for file, source in sources.items():
        lines, spans = source.splitlines(keepends=True), []
        for test in _removable_tests(source):
            span = slice(min(node.lineno for node in (test, *test.decorator_list)) - 1, test.end_lineno)
            used = Counter(_WORD.findall(b"".join(lines[span])))
            owed += share * (test.name.encode() not in old_words)
            needed = any(mentions[word] == used[word] for word in new_names.intersection(used))
            if owed >= 1 and test.name.encode() not in old_words and mentions[test.name.encode()] == 1 and not needed:
                owed -= 1
                mentions -= used
                spans.append(span)
        for span in sorted(spans, key=lambda span: -span.start):
            del lines[span]
        file.write_bytes(b"".join(lines))
        taken += len(spans)
    return taken


def _removable_tests(source: bytes) -> Iterator[_Function]:
    """Give the tests after the first of each class or file, which so keeps a body and an example."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):  # a fixture
        return
    for body in (module.body, *(node.body for node in module.body if isinstance(node, ast.ClassDef))):
        yield from [node for node in body if isinstance(node, _Function) and node.name.startswith("test")][1:]


def _lines(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8", errors="replace").splitlines()
