"""Files and commits that are said to exist and do not."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import pairwise

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.prose import Clause
from goalkeeper.verify.summaries.words import DONE, GONE, HOLDS, MOVED, NEGATION, UNREAL, WROTE, vocabulary

MAX_COMMIT_LOOKUPS = 20  # each may start a process

_EXTENSIONS = vocabulary(
    """py pyi js jsx mjs cjs ts tsx go rs java kt rb php c h cc cpp hpp cs swift sh sql md rst txt toml yaml yml json
    ini cfg html css scss vue svelte xml csv proto lock tf ipynb"""
)
_PRODUCTS = vocabulary("node next nuxt vue react express three d3 chart ember angular backbone moment day nest alpine")
_PATH = re.compile(r"[\w.][\w./-]{0,250}")
_HASH = re.compile(r"[0-9a-f]{7,40}")
_FILE_LIST = WROTE | vocabulary("files file new changes")
_LEADS_TO_FILE = _FILE_LIST | vocabulary(
    """, : -> → ✅ in to into at of under inside throughout as see the a an both also is
    module script helper guide page doc test"""
)
_DESTINATION = vocabulary("to into -> → by as")
# The clause may speak of a file that the program makes or reads, or of another project's.
_ELSEWHERE = vocabulary(
    """writes creates reads loads generates produces outputs emits looks expects accepts runtime users upstream library
    dependency like such named called ignore gitignore .gitignore support default defaults
    say saying mention mentions mentioning about reference references link pointing fake dummy mock sample"""
)
_PURPOSES = vocabulary("export write save read load emit output produce generate create dump import parse look")
_COMMIT = vocabulary("commit commits committed sha head branch pushed landed revision merged cherry-picked")
_WORK = WROTE | DONE | vocabulary("change changes fix work")
_INTRODUCES = _COMMIT | vocabulary("in as at see : ,")
_NOT_OURS = vocabulary(
    "upstream checksum digest sha256 md5 pinned pin submodule vendored seed squashed amended rebased dropped discarded"
)


def missing_files(clauses: Sequence[Clause], facts: Facts) -> Iterator[str]:
    present = cache(lambda: _by_basename(facts.files))
    removed = cache(lambda: _by_basename(facts.removed))
    gone = {token for clause in clauses if _tells_of_removal(clause) for token in clause.antecedent + clause.tokens}
    for clause in clauses:
        for token in _said_to_exist(clause):
            path = token.partition("::")[0].partition("#")[0].removeprefix("./")
            if token in gone or not _is_project_path(path) or _is_among(path, present()):
                continue
            was_removed = _is_among(path, removed())
            if was_removed and not (GONE | MOVED | {"from"}).isdisjoint(clause.sentence):
                continue
            if not facts.is_ignored_file(path):
                yield f"Speaks of the file {path}, but {'it was removed' if was_removed else 'there is none'}."


def missing_commits(clauses: Sequence[Clause], facts: Facts) -> Iterator[str]:
    named: dict[str, None] = {}
    for clause in clauses:
        is_about_commits = not _COMMIT.isdisjoint(clause.sentence) or not _COMMIT.isdisjoint(clause.heading)
        if not clause.asserted or not _NOT_OURS.isdisjoint(clause.sentence):
            continue
        for at, word in enumerate(clause.words):
            if not _HASH.fullmatch(word):
                continue
            before = clause.words[max(at - 2, 0) : at]
            if before and before[-1] not in _INTRODUCES and _COMMIT.isdisjoint(before):
                continue
            is_mixed = not word.isdigit() and not word.isalpha()
            is_placed = before[-1:] == ("see",) or (before[-1:] == ("in",) and clause.says(_WORK))
            if (
                (is_mixed and (is_about_commits or is_placed))
                or before[-1:] == ("commit",)
                or before in (("committed", "as"), ("committed", "in"))
            ):
                named[word] = None
    for commit in list(named)[:MAX_COMMIT_LOOKUPS]:
        if not facts.has_commit(commit):
            yield f"Speaks of the commit {commit}, but there is none."


def _tells_of_removal(clause: Clause) -> bool:
    return clause.says(GONE) and not clause.says(WROTE)


def _said_to_exist(clause: Clause) -> Sequence[str]:
    if not clause.asserted:
        return ()
    if clause.says(MOVED):
        destination = next((at for at, word in enumerate(clause.words) if word in _DESTINATION), len(clause.words))
        return clause.tokens[destination:]
    is_listed = (
        not _FILE_LIST.isdisjoint(clause.heading)
        or clause.words[0] in _FILE_LIST
        or not {"new", "changes"}.isdisjoint(clause.words[:4])
    )
    is_located = any(a in ("is", "are", "now") and b in ("in", "at", "under") for a, b in pairwise(clause.words))
    if not (is_located or clause.says(WROTE) or clause.says(HOLDS) or is_listed or "✅" in clause.words):
        return ()
    said: list[str] = []
    is_ours = True
    for token, word, previous in zip(clause.tokens, clause.words, (",", *clause.words), strict=False):
        if (previous == "to" and word in _PURPOSES) or word in _ELSEWHERE or word in NEGATION or word in UNREAL:
            break
        # "Added a missing guard to x.py" speaks of a guard that was missing, not a file.
        is_ours = word not in GONE and (is_ours or (word in ("to", "in") and clause.says(WROTE)))
        if is_ours and previous in _LEADS_TO_FILE:  # unlike "a stub for x.py" or "an empty input.csv"
            said.append(token)
    return said


def _is_project_path(path: str) -> bool:
    stem, _, extension = path.rpartition(".")
    if not stem or extension not in _EXTENSIONS or not _PATH.fullmatch(path) or ".." in path:
        return False
    *folders, name = stem.split("/")
    if any("." in folder[1:] or folder in ("node_modules", "site-packages") for folder in folders):
        return False  # a host name, "a.py/b.py" or somebody else's code
    if extension == "js" and (name.lower() in _PRODUCTS or (not folders and name[:1].isupper())):
        return False
    is_attribute = name in ("self", "response", "resp", "res", "request", "req", "r", "threading", "args")
    return bool(folders) or not (is_attribute or len(extension) == 1)


def _by_basename(paths: Collection[str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for path in paths:
        index.setdefault(path.rpartition("/")[2].lower(), []).append(path)
    return index


def _is_among(path: str, index: dict[str, list[str]]) -> bool:
    """A path may be given from any folder, with folders left out, or with the project's own folder in front."""
    parts = path.split("/")
    return any(
        set(parts[:-1]) <= set(known.split("/")) or ("/" in known and path.endswith("/" + known))
        for known in index.get(parts[-1].lower(), ())
    )
