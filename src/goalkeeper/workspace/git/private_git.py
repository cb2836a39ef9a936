"""The git directory of a private tree. It borrows the owner's objects, and has copies of all the rest."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path

from goalkeeper.kernel.gates.network import PUSH_REFUSAL
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.objects import REGULAR, Blob, Entry
from goalkeeper.workspace.git.repository import Repository

_COPIED = ("hooks", "info", "shallow")
_NOT_INHERITED = re.compile(
    r"core\.(worktree|bare|fsmonitor|splitindex)|extensions\.(?!objectformat|partialclone).*|index\.sparse"
    r"|(include|includeif|credential)\..*|.*\.(pushurl|pushinsteadof|extraheader)"
)
_OWN_SETTINGS = {
    "commit.gpgsign": "false",  # the key is out of reach, and commits are signed as they land
    "tag.gpgsign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    # Every push goes to this helper. A turn's environment has one of the same name, which also records it.
    "url.goalkeeper::.pushinsteadof": "",
    "alias.remote-goalkeeper": f"!echo '{PUSH_REFUSAL}' >&2; exit 1; :",
}
_PACK = ("pack-objects", "-q", "--revs", "--missing=allow-any")  # a partial clone lacks some objects
_REFS = ("refs/heads", "refs/tags", "refs/remotes", "refs/notes")


def make(owners: Repository, root: Path) -> Repository:
    """Make the git directory, or mend what an agent has removed from it. What the agent has added stays."""
    git_dir = root / ".git"
    if not disk.is_folder(git_dir):
        disk.destroy(str(git_dir))
    for name in ("objects", "objects/info", "objects/pack", "refs"):
        if not disk.is_folder(git_dir / name):
            disk.destroy(str(git_dir / name))
            (git_dir / name).mkdir(parents=True)
    disk.destroy(str(git_dir / "commondir"))  # it would bring in settings of the agent's
    if (git_dir / "index").is_symlink():  # git would write to wherever it leads
        (git_dir / "index").unlink()
    borrowed = str((owners.common_dir / "objects").resolve())
    # `git clone .` cannot read a quoted one.
    _write(git_dir / "objects/info/alternates", f"{_quoted(borrowed) if os.linesep in borrowed else borrowed}\n")
    if not (git_dir / "HEAD").is_file():
        _write(git_dir / "HEAD", "ref: refs/heads/unborn\n")
    return Repository(root, git_dir)


def inherit(owners: Repository, private: Repository, unseen: Iterable[str] = ()) -> None:
    """Copy the owner's settings, hooks and refs. git is to overlook the `unseen` paths."""
    name, email = owners.identity
    listed = owners.git.fields("config", "-z", "--local", "--includes", "--list")
    if (own := owners.git_dir / "config.worktree").is_file():
        listed += owners.git.fields("config", "-z", "--file", str(own), "--list")
    settings = [(key, value if given else "true") for key, given, value in (row.partition("\n") for row in listed)]
    settings = [(key, value) for key, value in settings if not _NOT_INHERITED.fullmatch(key)]
    settings += [("user.name", name), ("user.email", email), *_OWN_SETTINGS.items()]
    _write(private.git_dir / "config", "".join(_setting(key, value) for key, value in settings))

    for copied in _COPIED:
        disk.destroy(str(private.git_dir / copied))
        disk.copy_plain(owners.common_dir / copied, private.git_dir / copied)
    (private.git_dir / "info").mkdir(exist_ok=True)
    disk.copy_plain(owners.git_dir / "info/sparse-checkout", private.git_dir / "info/sparse-checkout")
    with (private.git_dir / "info/exclude").open("ab") as excludes:
        excludes.writelines(map(exclude_rule, unseen))
    copy_refs(owners, private)


def copy_refs(owners: Repository, private: Repository) -> None:
    """Copy the owner's refs, except the branch that is checked out there, which may hold a turn's commits."""
    rows = owners.git.line("for-each-ref", "--format=%(objectname) %(refname)", *_REFS).splitlines()
    _write(private.git_dir / "packed-refs", "".join(f"{row}\n" for row in rows))
    refs, current = {row.partition(" ")[2] for row in rows}, head_file(private).removeprefix("ref: ")
    for folder, _, names in os.walk(private.git_dir / "refs") if disk.is_folder(private.git_dir / "refs") else ():
        for ref in refs.intersection(os.path.relpath(f"{folder}/{name}", private.git_dir) for name in names):
            if ref != current:
                os.unlink(private.git_dir / ref)


def share(owners: Repository, root: Path) -> Repository:
    """Give a tree in which no agent works a HEAD and an index of its own, and the owner's refs and settings."""
    _write(root / ".git/commondir", f"{owners.common_dir}\n")
    if not (root / ".git/HEAD").is_file():
        _write(root / ".git/HEAD", "ref: refs/heads/unborn\n")
    return Repository(root, root / ".git")


def head_file(private: Repository) -> str:
    return os.fsdecode((private.git_dir / "HEAD").read_bytes()).rstrip("\n")


def keep_copy(owners: Repository, private: Repository, commit: str, parent: str | None) -> None:
    """Copy a commit into the private repository. No ref of the owner's has it, so their `git gc` may drop it."""
    owners.git.run(*_PACK, str(private.git_dir / "objects/pack/pack"), stdin=_range([commit], parent))


def hand_over(private: Repository, owners: Repository, tips: Iterable[str | None], since: str | None) -> None:
    """Give the owner's repository the objects of these commits, and the large files that they point to."""
    with private.git.stream(*_PACK, "--local", "--stdout", stdin=_range(tips, since)) as pack:
        owners.git.feed("unpack-objects", "-q", chunks=iter(lambda: pack.read(1 << 20), b""))
    for file in _large_files(private.git_dir):
        location = owners.common_dir / file.relative_to(private.git_dir)
        if not location.exists() and _sha256(file) == file.name:
            location.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(file, location.with_name(disk.PARTIAL_NAME))).rename(location)


def forget_linked_worktree(owners: Repository, root: Path) -> None:
    """Remove the records that the owner's repository and its submodules have of a first-release lane."""
    for pattern in ("worktrees/*/gitdir", "modules/**/worktrees/*/gitdir"):
        for pointer in list(owners.common_dir.glob(pattern)):
            with suppress(FileNotFoundError):
                link = os.fsdecode(pointer.read_bytes()).removesuffix("\n")
                if Path(os.path.normpath(pointer.parent / link)).is_relative_to(root):
                    disk.destroy(str(pointer.parent))


def exclude_rule(path: str) -> bytes:
    return b"\n/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(path))


def _range(tips: Iterable[str | None], since: str | None) -> bytes:
    return "".join(f"{line}\n" for line in (*tips, since and f"^{since}") if line).encode()


def _large_files(git_dir: Path) -> Iterator[Path]:
    return (file for file in git_dir.glob("lfs/objects/??/??/*") if file.is_file() and not file.is_symlink())


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def _setting(key: str, value: str) -> str:
    section, _, name = key.rpartition(".")
    section, has_subsection, subsection = section.partition(".")
    return f"[{section}{f' {_quoted(subsection)}' if has_subsection else ''}]\n\t{name} = {_quoted(value)}\n"


def _write(file: Path, text: str) -> None:
    if disk.is_folder(file):
        disk.destroy(str(file))
    if disk.entry_at(str(file)) != Entry(REGULAR, Blob.of(content := os.fsencode(text)).oid()):
        disk.write(file, content)
