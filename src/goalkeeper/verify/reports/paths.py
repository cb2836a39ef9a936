"""The tree that a check runs in, under each of the paths by which it is known."""

import os
import re
from pathlib import Path


class TreePaths:
    def __init__(self, root: Path, seen_as: Path) -> None:
        self.root = root
        aliases = {spell(path) for path in (root, seen_as) for spell in (os.path.abspath, os.path.realpath)}
        aliases |= {os.fsencode(each).decode("ascii", "surrogateescape") for each in aliases}  # as in the C locale
        longest_first = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
        self._prefix = re.compile(rf"(?<![\w./-])(?:{longest_first})(?:/|$)")
        self._common_folder = os.path.commonpath(list(aliases))  # far quicker to look for

    def relative(self, text: str) -> str:
        """The text with every path in the tree made relative, so that an id holds from folder to folder."""
        return self._prefix.sub("", text) if self._common_folder in text else text

    def file(self, path: str) -> str:
        """Give the path relative to the tree for a file inside it, and absolute for any other."""
        return (self.relative(os.path.normpath(path)) or ".") if path else ""
