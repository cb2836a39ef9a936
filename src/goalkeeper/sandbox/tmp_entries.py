"""Which entries of the real /tmp a command needs, though its own /tmp is private."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from goalkeeper.sandbox.layout import within

TMP = Path("/tmp")
_POSTGRES_SOCKETS = ".s.PGSQL.*"
_END_OF_A_WORD = re.compile(r"""[\s:;,='"`<>|&()\[\]{}]|\Z""")
_LONGEST_NAME = 255


def needed_entries(texts: Iterable[str], cwd: Path) -> set[Path]:
    """The top-level entries that the texts name, directly or through a link, and PostgreSQL's sockets."""
    spellings = [f"{TMP}/"]
    if TMP in cwd.parents:
        spellings.append(f"{os.path.relpath(TMP, cwd)}/")
    pairs = ((text, spelling) for text in texts for spelling in spellings if spelling in text)
    possible = {path for text, spelling in pairs for path in _paths_in(text, spelling)}
    named = set(filter(os.path.lexists, possible))
    paths = {*map(Path, {*named, *map(os.path.realpath, named)}), *TMP.glob(_POSTGRES_SOCKETS)}
    names = {path.parts[len(TMP.parts)] for path in paths if within(path, TMP) and path != TMP}
    return {TMP / name for name in names if name != ".." and os.path.exists(TMP / name)}


def _paths_in(text: str, spelling_of_tmp: str) -> Iterator[str]:
    """The text may be a shell command or a list, and a name may hold spaces, so every possible end is tried."""
    for match in re.finditer(re.escape(spelling_of_tmp), text):
        rest = text[match.end() : match.end() + _LONGEST_NAME]
        yield f"{TMP}/{rest.partition('/')[0]}"
        yield from (f"{TMP}/{rest[: end.start()]}" for end in _END_OF_A_WORD.finditer(rest))
