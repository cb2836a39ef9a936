"""The tasks of a Markdown plan, by its structure alone."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.front_matter import front_matter_plugin

from goalkeeper.goalfile.plans.outline import Box, Outline, Task, digest_of

ID_CHARACTERS = 6
MAX_NESTING = 100  # a list within a list counts twice
# Kiro marks an item that is under way with `-` or `~`, and an optional one with a star after its box.
_BOX = re.compile(r"\[(?P<mark>[ xX~-]?)\](?P<star>\\?\*(?=\s))?\s+(?P<words>\S.*)")
_NUMBER = re.compile(r"[*_]*(\d+)(?:\.\d+)*(?=[.)\s])")


class _Heading(NamedTuple):
    line: int
    level: str
    text: str


class _Item(NamedTuple):
    """An outermost item, with the boxes in it, its own first."""

    heading: _Heading | None
    title: str
    boxes: list[Box]

    @property
    def number(self) -> str | None:
        """Give the 2 of both `2.` and `2.1`."""
        found = _NUMBER.match(self.title)
        return found[1] if found else None


def outline(text: str) -> Outline:
    reader = _Reader(text)
    items, headings = list(reader.items()), reader.headings
    groups = _by_heading(items) if _headings_divide(items, headings) else _by_item(items)
    tasks = [Task(f"task-{number}", title, boxes) for number, (title, boxes) in enumerate(groups, 1)]
    title = next(filter(None, (heading.text for heading in headings)), "")
    return Outline(title, re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), tasks)


def _headings_divide(items: list[_Item], headings: list[_Heading]) -> bool:
    """One heading over all the boxes is no task if it is the document's title, or if they number their own tasks."""
    holders = {item.heading for item in items}
    if len(holders) != 1:
        return True
    is_title = holders == set(headings[:1]) == {heading for heading in headings if heading.level == "h1"}
    numbers = {item.number for item in items}
    return not (is_title or (len(numbers) > 1 and None not in numbers))


def _by_heading(items: list[_Item]) -> Iterator[tuple[str, list[Box]]]:
    for heading, grouped in groupby(items, lambda item: item.heading):
        under = list(grouped)
        if heading is None:
            yield from _by_item(under)
        else:
            yield heading.text or under[0].title, [box for item in under for box in item.boxes]


def _by_item(items: list[_Item]) -> Iterator[tuple[str, list[Box]]]:
    """`2.1` belongs to the `2.` before it, indented or not."""
    groups: list[tuple[_Item, list[Box]]] = []
    for item in items:
        parent = groups[-1][0] if groups else item
        is_step = bool(re.match(r"[*_]*\d+\.\d", item.title)) and not re.match(r"[*_]*\d+\.[1-9]", parent.title)
        if groups and is_step and item.number == parent.number:
            groups[-1][1].extend(item.boxes)
        else:
            groups.append((item, list(item.boxes)))
    return ((first.title, boxes) for first, boxes in groups)


class _Reader:
    def __init__(self, text: str) -> None:
        self.headings: list[_Heading] = []
        self._seen: Counter[str] = Counter()
        # Pasted text has no-break spaces where plain ones were meant. A place in it stays the same place.
        self._lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", text.removeprefix("\ufeff").replace("\xa0", " "))
        self._starts = list(accumulate(map(len, self._lines), initial=int(text.startswith("\ufeff"))))

    def items(self) -> Iterator[_Item]:
        parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).use(front_matter_plugin).disable("inline")
        for node in SyntaxTreeNode(parser.parse("".join(self._lines))).children:
            if node.type == "heading":
                words = re.sub(r"<!--.*?-->", "", node.children[0].content).split()
                self.headings.append(_Heading(_lines_of(node)[0], node.tag, " ".join(words)))
            for item, found in _outermost(node):
                heading = self.headings[-1] if self.headings else None
                yield _Item(heading, found["words"].strip(), list(self._boxes(item, found, optional=False)))

    def _boxes(self, item: SyntaxTreeNode, found: re.Match[str], *, optional: bool) -> Iterator[Box]:
        inner = [each for child in item.children for each in _outermost(child)]
        theirs = {line for each, _ in inner for line in _lines_of(each)}
        first = _lines_of(item.children[0])[0]
        rest = "".join(self._lines[line] for line in _lines_of(item) if line > first and line not in theirs)
        detail = textwrap.indent(textwrap.dedent(re.sub(r"\r\n?", "\n", rest)), "  ")
        start = self._starts[first] + self._lines[first].index(f"[{found['mark']}]") + 1
        optional = optional or bool(found["star"])
        text, ticked = f"{found['words'].strip()}\n{detail}".strip(), found["mark"] in ("x", "X")
        yield Box(self._id(found["words"]), text, start, start + len(found["mark"]), "x", ticked, optional)
        for each, box in inner:
            yield from self._boxes(each, box, optional=optional)

    def _id(self, words: str) -> str:
        stem = digest_of(f"{self.headings[-1].text if self.headings else ''} {words}")[:ID_CHARACTERS]
        self._seen[stem] += 1
        return stem if self._seen[stem] == 1 else f"{stem}-{self._seen[stem]}"


def _outermost(node: SyntaxTreeNode) -> Iterator[tuple[SyntaxTreeNode, re.Match[str]]]:
    """The list items that begin with a box, here or further in."""
    opening = node.children[0] if node.type == "list_item" and node.children else None
    if opening and opening.type in ("paragraph", "heading") and (found := _BOX.match(opening.children[0].content)):
        yield node, found
    else:
        for child in node.children:
            yield from _outermost(child)


def _lines_of(node: SyntaxTreeNode) -> range:
    return range(*node.map or (0, 0))
