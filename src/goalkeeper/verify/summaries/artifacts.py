"""Files and commits that are said to exist and do not."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.prose import Clause
from goalkeeper.verify.summaries.words import FAIL, GONE, HOLDS, MOVED, NEGATION, PARTIAL, UNREAL, WROTE, vocabulary

MAX_COMMIT_LOOKUPS = 20  # each may start a process

_EXTENSIONS = vocabulary(
    """py pyi js jsx mjs cjs ts tsx go rs java kt rb php c h cc cpp hpp cs swift sh sql md rst txt toml yaml yml json
    ini cfg html css scss vue svelte xml csv proto lock tf ipynb"""
)
_PRODUCTS = vocabulary("node next nuxt vue react express three d3 chart ember angular backbone moment day nest alpine")
_PATH = re.compile(r"[\w.][\w./-]{0,250}")
_HASH = re.compile(r"[0-9a-f]{7,40}")
_FILE_LIST = WROTE | vocabulary("files file new changes ✅")
_PLACES = vocabulary("in into at under inside throughout : →")
_LEADS_TO_FILE = _FILE_LIST | vocabulary(", to of as by see the a an both also is module script helper guide page test")
_NOT_MADE = vocabulary("skipped considered abandoned rejected omitted avoided searched looked decided expected")
_DESTINATION = vocabulary("to in into → by as")
# The clause may speak of a file that the program makes or reads, or of another project's.
_ELSEWHERE = vocabulary(
    """writes creates reads loads generates produces outputs emits looks expects accepts runtime users upstream library
    dependency like such named called ignore .gitignore default falls
    say saying mention mentions mentioning about reference references link pointing fake dummy mock sample"""
)
_PURPOSES = vocabulary("export write save read load emit output produce generate create dump import parse look")
_COMMIT = vocabulary("commit commits committed sha head branch pushed landed revision merged cherry-picked git")
_INTRODUCES = _COMMIT | vocabulary("in into as at see is : , ✅ revert show shows")
_NOT_OURS = vocabulary("upstream checksum digest sha256 md5 pinned pin submodule vendored seed dropped discarded")
_OTHER_HEX = vocabulary(
    """id ids key hash value token constant colour color fixture sample container image trace request uuid address etag
    fingerprint session run build job string literal magic placeholder example input output nonce salt"""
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
            if was_removed and not (GONE | MOVED | {"from", "into", "that", "→"}).isdisjoint(clause.sentence):
                continue
            if not facts.is_ignored_file(path):
                yield f"Speaks of the file {path}, but {'it was removed' if was_removed else 'there is none'}."


def missing_commits(clauses: Sequence[Clause], facts: Facts) -> Iterator[str]:
    named: dict[str, None] = {}
    for clause in clauses:
        if clause.asserted and _NOT_OURS.isdisjoint(clause.sentence):
            hashes = (at for at, word in enumerate(clause.words) if _HASH.fullmatch(word))
            named |= {clause.words[at]: None for at in hashes if _is_commit(clause, at)}
    for commit in list(named)[:MAX_COMMIT_LOOKUPS]:
        if not facts.has_commit(commit):
            yield f"Speaks of the commit {commit}, but there is none."


def _is_commit(clause: Clause, at: int) -> bool:
    """A hash is a commit unless the sentence says that it is something else."""
    word, before = clause.words[at], clause.words[max(at - 3, 0) : at]
    if clause.says(vocabulary("squashed amended rebased")) and before[-1:] not in (
        ("into",),
        ("as",),
    ):  # "squashed X into Y"
        return False
    is_announced = not _COMMIT.isdisjoint(before) and before[-1] in _INTRODUCES
    if is_announced or word.isalpha():
        return is_announced and (not word.isalpha() or before[-1] != "committed")
    is_introduced = not before or before[-1] in _INTRODUCES or not _COMMIT.isdisjoint(before)
    if not _COMMIT.isdisjoint(clause.sentence) or not _COMMIT.isdisjoint(clause.heading):
        return is_introduced and (_OTHER_HEX - {"hash"}).isdisjoint(before)
    return is_introduced and not word.isdigit() and _OTHER_HEX.isdisjoint(clause.words)


def _tells_of_removal(clause: Clause) -> bool:
    is_removal = clause.says(GONE - {"missing"}) and not clause.says(WROTE) and not _is_edit(clause.words)
    return is_removal or clause.words[0] == "d"  # as git status has it


def _is_edit(words: Sequence[str]) -> bool:
    """As in "removed the dead branch from x.py", after which the file is still there."""
    return words[-2:-1] in (("from",), ("in",)) and not any("." in word for word in words[:-1])


def _said_to_exist(clause: Clause) -> Sequence[str]:
    """A file is said to exist as the subject of the present tense, as a place, or as the object of work done."""
    words = clause.words
    if not clause.asserted or {"not", "save"} <= clause.sentence:
        return ()
    if clause.says(MOVED):
        return clause.tokens[next((at for at, word in enumerate(words) if word in _DESTINATION), len(words)) :]
    if words[0] in GONE and _is_edit(words):
        return clause.tokens[-1:]
    opening = next((word for word in words if word not in ("i", "have", "also")), "")
    is_work = (
        clause.says(WROTE | HOLDS)
        or not _FILE_LIST.isdisjoint(clause.heading | {*words[:2]})
        or not {"new", "change", "changes", "made"}.isdisjoint(words[:4])
        or (opening.endswith("ed") and opening not in _NOT_MADE)
    )
    if not is_work and (clause.says(FAIL | PARTIAL | _NOT_MADE) or any("error" in word for word in words)):
        return ()
    said: list[str] = []
    is_ours = True
    for at, (previous, word, following) in enumerate(zip((",", *words), words, (*words[1:], ""), strict=False)):
        if (previous == "to" and word in _PURPOSES) or word in _ELSEWHERE or word in NEGATION or word in UNREAL:
            break
        # "Added a missing guard to x.py" speaks of a guard that was missing, not a file.
        is_ours = word not in GONE and (is_ours or (word in ("to", "in") and is_work))
        is_subject = at == 0 and (following in (":", "now") or (following.endswith("s") and len(following) > 2))
        is_object = is_work and (previous in _LEADS_TO_FILE or previous == opening)  # unlike "a stub for x.py"
        is_place = previous in _PLACES or (previous == "is" and words[0] == "the")
        if is_ours and (is_object or is_place or (is_subject and following != "was" and "to" not in words[2:3])):
            said.append(clause.tokens[at])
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
