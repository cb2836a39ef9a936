"""Which files of a tree a file refers to. It is a guess from the text, in any language, and runs nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from hashlib import sha256
from posixpath import commonpath, dirname

Reader = Callable[[Iterable[str]], dict[str, str]]

DEPTH = 3
MOST_READ = 600  # files in one turn
MOST_NAMES = 200  # in one file
MOST_NAMESAKES = 4

_STATEMENT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^)]{0,2000}|.{0,500})"
    r"|(?:pub[ \t]+)?(?:import(?:[ \t]+static)?|use|using|mod)[ \t]+([\w.:\\]+)(.{0,500}))",
    re.MULTILINE,
)
_QUOTED = re.compile(r"""["'<]([\w@~./-]{3,200})["'>]""")
_WORD = re.compile(r"\w+")
_FOLDER_ENTRIES = ("__init__", "index", "mod")
_names_by_digest: dict[bytes, list[str]] = {}


def stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


class Imports:
    def __init__(self, paths: Collection[str], read: Reader) -> None:
        self.paths = paths
        self._read = read
        self._links: dict[str, set[str]] = {}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._go_packages: dict[str, list[str]] = defaultdict(list)
        self._resolved: dict[tuple[str, ...], list[str]] = {}
        for path in paths:
            folder, _, name = path.rpartition("/")
            module = name.partition(".")[0]
            self._by_stem[folder.rpartition("/")[2] if module in _FOLDER_ENTRIES else module].append(path)
            if name.endswith(".go") and not name.endswith("_test.go"):
                self._go_packages[folder].append(path)

    def reach(self, seeds: Iterable[str]) -> set[str]:
        """These files and what they import, a few levels deep. Each level is one read."""
        found = set(seeds)
        level = set(found)
        for _ in range(DEPTH):
            unread = sorted(level - self._links.keys())[: max(MOST_READ - len(self._links), 0)]
            for path, text in self._read(unread).items() if unread else ():
                self._links[path] = self.of(path, text)
            level = {target for path in level for target in self._links.get(path, ())} - found
            found |= level
        return found

    def has_read(self, path: str) -> bool:
        return path in self._links

    def of(self, path: str, text: str) -> set[str]:
        found = set(self._go_packages.get(dirname(path), ())) if path.endswith(".go") else set()
        for name in _first_names_in(text):
            found.update(self.named(name, path))
        return found - {path}

    def named(self, name: str, importer: str = "") -> list[str]:
        """The files that a path or a module's name stands for. Of namesakes, the nearest to the importer."""
        parts = tuple(part for part in name.split("/") if part.strip(".@~"))
        if importer.endswith(".go"):
            folders = ("/".join(parts[start:]) for start in range(len(parts)))
            return next((self._go_packages[each] for each in folders if each in self._go_packages), [])
        if not parts:
            return []
        if parts not in self._resolved:
            self._resolved[parts] = self._best_matches((*parts[:-1], stem(parts[-1])))
        matches = self._resolved[parts]
        shared = [len(commonpath([dirname(importer), dirname(path)])) for path in matches]
        most = max(shared, default=0)
        nearest = [path for path, depth in zip(matches, shared, strict=True) if depth == most]
        return nearest if len(nearest) <= MOST_NAMESAKES else []

    def _best_matches(self, parts: tuple[str, ...]) -> list[str]:
        """Those whose folders agree with most of the name, since the rest of it may be an alias or a crate."""
        candidates = self._by_stem.get(parts[-1], [])
        for start in range(len(parts)):
            tail = "/" + "/".join(parts[start:])
            if matches := [path for path in candidates if f"{tail}." in f"/{path}" or f"{tail}/" in f"/{path}"]:
                return matches
        return []


def _first_names_in(text: str) -> list[str]:
    """Each turn reads mostly the same files as the last, so their names are remembered, and not their text."""
    key = sha256(text.encode(errors="surrogatepass")).digest()
    if (names := _names_by_digest.get(key)) is None:
        if len(_names_by_digest) >= 2 * MOST_READ:
            _names_by_digest.clear()
        names = _names_by_digest[key] = list(dict.fromkeys(_names_in(text)))[:MOST_NAMES]
    return names


def _names_in(text: str) -> Iterator[str]:
    for package, members, module, rest in _STATEMENT.findall(text):
        base = "/".join(_WORD.findall(package or module))
        yield base
        yield base.rpartition("/")[0] if "::" in module else base  # `use a::b::Thing`
        if package or rest.lstrip().startswith((",", "{")):
            yield from (f"{base}/{member}" for member in _WORD.findall(members or rest))
    for line in text.splitlines():
        is_import = "require" in line or "include" in line
        yield from (name for name in _QUOTED.findall(line) if is_import or "/" in name or "." in name)
