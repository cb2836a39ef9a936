"""Finding what a piece of evidence refers to, and hashing it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.hosts.wording import one_line
from goalkeeper.kernel.evidence.state import Reference
from goalkeeper.workspace.checkpoints import Checkpoints, Entry
from goalkeeper.workspace.git.objects import SUBMODULE, SYMLINK
from goalkeeper.workspace.git.repository import Repository

if TYPE_CHECKING:  # it loads HTTP and TLS, which only an address needs
    from goalkeeper.providers.fetch import Page

_MAX_CHARACTERS = 2000
_DETAIL_WIDTH = 200
_FORMS = "Write file:PATH, file:PATH:LINE, file:PATH:FIRST-LAST, commit:REV, url:URL, ci:URL, check:ID or turn:N."
_LINES = re.compile(r"(.+?)(?::|#L)([0-9]{1,12})(?:-L?([0-9]{1,12}))?")
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,64}")
_ACTIONS_RUN = re.compile(
    r"(?P<run>(?:/(?!\.\.?/)[\w.-]+){2}/actions/runs/[0-9]+(?:/attempts/[0-9]+)?)(?:/jobs?/[0-9]+)?/?", re.ASCII
)


class Sources(NamedTuple):
    checkpoints: Checkpoints
    tree: str
    root: Path
    env: Mapping[str, str]
    checks: Mapping[str, str]  # check id -> blob id (a SHA-256) of its latest output
    turn_log: Callable[[int], str | None]  # turn number -> blob id of its log, None if there is no such turn


def resolve(text: str, sources: Sources) -> Reference:
    """Raises BadInput("dangling_reference") unless what the text names exists."""
    text = text.strip()
    if not 0 < len(text) <= _MAX_CHARACTERS or not text.isprintable():
        raise _dangling(f"A reference must be one line of 1 to {_MAX_CHARACTERS:,} printable characters.")
    prefix, colon, target = text.partition(":")
    if not colon or prefix.lower() not in _RESOLVERS:
        return _guess(text, sources)
    if not target.strip():
        raise _dangling(f"Nothing follows `{prefix}:`.")
    return _RESOLVERS[prefix.lower()](target.strip(), sources)


def line_count(checkpoints: Checkpoints, tree: str, path: str) -> int | None:
    """The number of lines in a file, or None if the tree has no such file."""
    entry = _entry(checkpoints, tree, _relative(path, checkpoints.root))
    return _survey(checkpoints, entry).lines if entry else None


def _guess(text: str, sources: Sources) -> Reference:
    if "://" in text:
        return _url(text, sources)
    if _place(text, sources):
        return _file(text, sources)
    if text in sources.checks:
        return _check(text, sources)
    if _COMMIT_ID.fullmatch(text):
        return _commit(text, sources)
    raise _dangling(f"{_shown(text)} is not a URL, a file of the project, a check that has run or a commit id.")


class _Place(NamedTuple):
    path: str
    entry: Entry
    lines: tuple[int, int] | None = None
    test: str | None = None  # what follows the path in a pytest id


class _Survey(NamedTuple):
    digest: str
    lines: int
    words: set[str]  # those of the wanted ones that occur


def _file(target: str, sources: Sources) -> Reference:
    place = _place(target, sources)
    if place is None:
        hint = "Name a file, not a folder, by its path from the project's root. Ignored files do not count."
        raise _dangling(f"The project has no file {_shown(target)}.", hint)
    names = [] if place.test is None else place.test.partition("[")[0].split("::")
    survey = _survey(sources.checkpoints, place.entry, names)
    if absent := [name for name in names if name not in survey.words]:
        raise _dangling(f"{_shown(absent[0])} does not occur in {place.path}.", "Write PATH::NAME with a test's name.")
    suffix = f"::{place.test}" if place.test else ""
    if place.lines:
        first, last = place.lines
        suffix = f":{first}" if first == last else f":{first}-{last}"
        if not 1 <= first <= last <= survey.lines:
            hint = f"Name lines from 1 to {survey.lines}, the lower first." if survey.lines else "Name no line."
            raise _dangling(f"{place.path}{suffix} does not exist. Lines in that file: {survey.lines}.", hint)
    return Reference("file", place.path + suffix, survey.digest, "a link" if place.entry.mode == SYMLINK else "")


def _place(target: str, sources: Sources) -> _Place | None:
    """The whole text is tried first, since a file's name may itself end like a line number."""
    readings: list[tuple[str, tuple[int, int] | None, str | None]] = [(target, None, None)]
    if "::" in target:
        path, _, test = target.partition("::")
        readings.append((path, None, test))
    if match := _LINES.fullmatch(target):
        readings.append((match[1], (int(match[2]), int(match[3] or match[2])), None))
    for written, lines, name in readings:
        path = _relative(written, sources.root)
        if entry := _entry(sources.checkpoints, sources.tree, path):
            return _Place(path, entry, lines, name)
    return None


def _relative(path: str, root: Path) -> str:
    """A path as a tree spells it. One outside the project stays absolute or keeps its `..`, so no tree has it."""
    path = posixpath.normpath(re.sub("^/+", "/", path))
    for top in (root, os.path.realpath(root)):
        if Path(path).is_relative_to(top):
            return Path(path).relative_to(top).as_posix()
    return path


def _entry(checkpoints: Checkpoints, tree: str, path: str) -> Entry | None:
    entry = checkpoints.files(tree).get(path)
    return entry if entry and entry.mode != SUBMODULE else None


def _survey(checkpoints: Checkpoints, entry: Entry, words: Iterable[str] = ()) -> _Survey:
    """Reads in pieces, since a file may be of any size."""
    patterns = {word: re.compile(rb"\W%s\W" % re.escape(word.encode())) for word in words if word}
    digest, newlines, window, found = sha256(), 0, b"\n", set[str]()
    for blob in checkpoints.objects.blobs([entry.oid]):
        for chunk in blob.chunks:
            digest.update(chunk)
            newlines += chunk.count(b"\n")
            window = window[-4 * _MAX_CHARACTERS :] + chunk  # a word may lie across two pieces
            found |= {word for word, pattern in patterns.items() if pattern.search(window)}
    found |= {word for word, pattern in patterns.items() if pattern.search(window + b"\n")}
    return _Survey(digest.hexdigest(), newlines + (not window.endswith(b"\n")), found)


def _commit(revision: str, sources: Sources) -> Reference:
    repository = Repository.at(sources.root)
    if repository is None:
        raise _dangling("The project is not a git repository, so it has no commits.", "Write file:PATH instead.")
    # On standard input nothing is an option. git dies on some revisions, such as a reflog entry that is not there.
    answer = repository.git.run("cat-file", "--batch", stdin=f"{revision}^{{commit}}\n".encode(), ok=(0, 128))
    found = re.fullmatch(rb"([0-9a-f]{40,64}) commit [0-9]+\n(.*)\n", answer, re.DOTALL)
    if found is None:
        raise _dangling(f"{_shown(revision)} names no single commit.", "Write commit:ID with an id from `git log`.")
    subject = found[2].partition(b"\n\n")[2].partition(b"\n\n")[0].decode(errors="replace")
    return Reference("commit", found[1].decode(), sha256(found[2]).hexdigest(), one_line(subject, _DETAIL_WIDTH))


def _url(url: str, sources: Sources) -> Reference:
    page = _page(url, "The URL", "Write a full http or https URL that answers without a sign-in.")
    detail = f"only the first {len(page.body):,} bytes were hashed" if page.cut else ""
    return Reference("url", url, sha256(page.body).hexdigest(), detail)


class _WorkflowRun(msgspec.Struct):
    """What is used of GitHub's workflow run. The rest changes with the repository, so it is not hashed."""

    head_sha: str
    status: str | None = None
    conclusion: str | None = None
    id: int = 0
    run_attempt: int = 1
    html_url: str = ""


def _ci(url: str, sources: Sources) -> Reference:
    from goalkeeper.providers.fetch import flaw_of

    if flaw := flaw_of(url):
        raise _dangling(f"The CI run's address {flaw}.", "Write ci:https://github.com/OWNER/REPO/actions/runs/ID.")
    parts = urlsplit(url)
    site = f"{parts.scheme}://{parts.netloc.lower()}"
    api = sources.env.get("GITHUB_API_URL") or ("https://api.github.com" if parts.hostname == "github.com" else None)
    match = _ACTIONS_RUN.fullmatch(parts.path)
    if not api or not match:
        return Reference("ci", url, _url(url, sources).digest, "the page exists, but its result was not read")
    run = _actions_run(f"{api.rstrip('/')}/repos{match['run']}", sources.env)
    if run.html_url and run.html_url.lower().split("/")[2:3] != [parts.netloc.lower()]:
        raise _dangling(f"The API that was asked does not serve {site}.", "Set GITHUB_API_URL to that site's API.")
    if run.status != "completed" or not run.conclusion:
        raise _dangling(f"The CI run has not finished: it is {_shown(str(run.status))}.", "Cite it once it has.")
    detail = one_line(f"{run.conclusion} at {run.head_sha}", _DETAIL_WIDTH)
    return Reference("ci", site + match["run"], sha256(msgspec.json.encode(run)).hexdigest(), detail)


def _actions_run(address: str, env: Mapping[str, str]) -> _WorkflowRun:
    headers = {"Accept": "application/vnd.github+json"}
    if token := (env.get("GH_TOKEN") or env.get("GITHUB_TOKEN") or "").strip():
        headers["Authorization"] = f"Bearer {token}"
    hint = "Check the run's URL and GITHUB_API_URL. A private repository needs a GH_TOKEN that may read Actions."
    try:
        return msgspec.json.decode(_page(address, "The CI run", hint, headers).body, type=_WorkflowRun)
    except (ValueError, RecursionError):
        raise _dangling("GitHub's API did not answer with a workflow run.", hint) from None


def _page(url: str, what: str, hint: str, headers: Mapping[str, str] = {}) -> "Page":
    from goalkeeper.providers.fetch import FetchFailed, fetch

    try:
        page = fetch(url, headers)
    except FetchFailed as cause:
        raise _dangling(f"{what} could not be fetched: {cause}.", hint) from None
    if not page.ok:
        raise _dangling(f"{what} could not be fetched: the answer was HTTP {page.status}.", hint)
    return page


def _check(check: str, sources: Sources) -> Reference:
    if check not in sources.checks:
        hint = f"Name one of: {', '.join(sorted(sources.checks))}." if sources.checks else "Run a check first."
        raise _dangling(f"No check {_shown(check)} has run.", hint)
    return Reference("check", check, sources.checks[check])


def _turn(number: str, sources: Sources) -> Reference:
    log = sources.turn_log(int(number)) if re.fullmatch("[0-9]{1,9}", number) else None
    if log is None:
        raise _dangling(f"There is no turn {_shown(number)}.", "Write turn:N with the number of a finished turn.")
    return Reference("turn", str(int(number)), log)


def _owner(target: str, sources: Sources) -> Reference:
    raise _dangling("The owner's confirmation cannot be cited: only the owner can give it.")


def _shown(text: str) -> str:
    return f"`{one_line(re.sub(r'//[^/]*@', '//****@', text), 100)}`"


def _dangling(cause: str, hint: str = _FORMS) -> BadInput:
    return BadInput("dangling_reference", cause, hint)


_RESOLVERS: dict[str, Callable[[str, Sources], Reference]] = {
    "file": _file,
    "commit": _commit,
    "url": _url,
    "ci": _ci,
    "check": _check,
    "turn": _turn,
    "owner": _owner,
}
