"""What a turn may do with git: which parts of a repository it may write, and the settings that refuse a push.

The parts that make git run code later, outside the wall, stay read-only.
"""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from goalkeeper.kernel.gates.network import PUSH_REFUSAL
from goalkeeper.sandbox.places import real, within

_PROJECT_FILE = "goalkeeper.json"
_GIT_TIMEOUT_S = 30
_ELSEWHERE = ("https://", "ssh://", "git@")
_INSTEAD = "url.goalkeeper::"  # git hands such a URL to `git remote-goalkeeper`, which may be an alias


def git_paths(workspace: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """The writable paths and the read-only ones. Both are empty outside a repository."""
    queries = ("--git-dir", "--git-common-dir", "--git-path hooks", "--show-toplevel")
    git_dir, common_dir, hooks, top = _git_answers(workspace, queries)
    if git_dir is None or common_dir is None:
        return (), ()
    read_only = [common_dir / _PROJECT_FILE, *_repository_controls(common_dir)]
    if hooks and hooks.is_dir() and not real(workspace).is_relative_to(hooks):  # where `core.hooksPath` points
        read_only.append(hooks)
    read_only += _included_files(top or workspace) if _mentions(common_dir, b"include") else ()
    if top:
        read_only += _pointer_file(top)
    existing = (path for path in dict.fromkeys(read_only) if os.path.exists(path))
    return tuple(dict.fromkeys([git_dir, common_dir])), tuple(existing)


def remotes_of(workspace: Path) -> list[tuple[str, str]]:
    """Each `remote.NAME.url` and `remote.NAME.pushurl`, with its value."""
    git_dir = workspace / ".git"
    if os.path.isfile(git_dir / "config") and not (_mentions(git_dir, b"[remote") or _mentions(git_dir, b"include")):
        return []
    entries = _git(workspace, "config", "-z", "--get-regexp", r"^remote\..*\.(push)?url$").split("\0")
    return [(key, url) for key, _, url in (entry.partition("\n") for entry in entries) if url]


def _repository_controls(common_dir: Path) -> Iterator[Path]:
    """The hooks and configuration of a repository, its worktrees and its submodules."""
    with suppress(OSError):
        (common_dir / "hooks").mkdir(exist_ok=True)  # only what exists can be made read-only
    yield from (common_dir / "hooks", common_dir / "config")
    query = ("--type=bool", "extensions.worktreeConfig")
    per_worktree = _mentions(common_dir, b"worktreeconfig") and _config_value(common_dir, *query) == "true"
    for git_dir in (common_dir, *_folders_in(common_dir / "worktrees")):
        if per_worktree:
            with suppress(OSError):
                (git_dir / "config.worktree").touch(exist_ok=False)
        yield from (git_dir / "config.worktree", git_dir / "commondir")
        for submodule in _repositories_in(git_dir / "modules"):
            yield from _repository_controls(submodule)
            if checkout := _config_value(submodule, "core.worktree"):
                yield from _pointer_file(real(submodule / checkout))


def _mentions(git_dir: Path, word: bytes) -> bool:
    """Say whether the configuration has this word in it. Few do, and asking git takes far longer."""
    with suppress(OSError):
        return word in (git_dir / "config").read_bytes().lower()
    return False


def _included_files(top: Path) -> Iterator[Path]:
    for origin in _git(top, "config", "--local", "--includes", "--list", "--show-origin", "-z").split("\0")[::2]:
        if origin.startswith("file:"):
            yield real(top / origin.removeprefix("file:"))


def _pointer_file(checkout: Path) -> list[Path]:
    return [checkout / ".git"] if os.path.isfile(checkout / ".git") else []


def _repositories_in(folder: Path) -> Iterator[Path]:
    """A submodule's name may hold slashes, so its repository lies at any depth."""
    for child in _folders_in(folder):
        if os.path.exists(child / "HEAD"):
            yield child
        else:
            yield from _repositories_in(child)


def _folders_in(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if child.is_dir() and not child.is_symlink())
    except OSError:
        return []


def _config_value(git_dir: Path, *query: str) -> str:
    return _git(Path("/"), "config", "--file", str(git_dir / "config"), *query)


def _git_answers(workspace: Path, queries: Sequence[str]) -> list[Path | None]:
    answers = _git(workspace, "rev-parse", *" ".join(queries).split()).split("\n")
    if len(answers) != len(queries):  # a path holds a newline, or one query has no answer
        answers = [_git(workspace, "rev-parse", *query.split()) for query in queries]
    return [real(workspace / answer) if answer else None for answer in answers]


def _git(cwd: Path, *arguments: str) -> str:
    """Git's answer, or nothing. These queries run no code of the repository's, so it may be another user's."""
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    argv = ["git", "-c", "safe.directory=*", *arguments]
    try:
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, timeout=_GIT_TIMEOUT_S)
    except FileNotFoundError:
        return ""
    return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else ""


def refusing_pushes(env: Mapping[str, str], workspace: Path, writable: Iterable[Path], record: Path) -> dict[str, str]:
    """Give `env` with git settings that refuse a push with the reason, and that never ask for the owner's keys.

    A push makes the file `record`. A project's tests may still push to repositories of their own making.
    """
    opened = [real(path) for path in writable]
    refuse = f"!echo {shlex.quote(PUSH_REFUSAL)} >&2; touch {shlex.quote(str(record))}; exit 1; :"
    settings = [("alias.remote-goalkeeper", refuse), ("commit.gpgsign", "false"), ("tag.gpgsign", "false")]
    settings += [(f"{_INSTEAD}.pushInsteadOf", start) for start in _ELSEWHERE]
    remotes = remotes_of(workspace)
    fetched = [url for key, url in remotes if key.endswith(".url")]
    for key, url in remotes:
        if ":" not in url and within(real(workspace / url), *opened):
            continue
        if key.endswith(".url"):
            settings.append((f"{_INSTEAD}.pushInsteadOf", url))
        elif not any(each.startswith(url) for each in fetched):  # only the rule for both ways rewrites a `pushurl`
            settings.append((f"{_INSTEAD}.insteadOf", url))
    words = (f"{_quoted(key)}={_quoted(value)}" for key, value in settings)
    # One variable, since a host that drops names with KEY in them would break git's numbered ones.
    return {**env, "GIT_CONFIG_PARAMETERS": " ".join([env.get("GIT_CONFIG_PARAMETERS", ""), *words]).strip()}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
