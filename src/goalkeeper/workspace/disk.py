"""Reading and writing the files of a tree on disk, without ever following a symlink."""

import os
import shutil
import stat
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import DEFAULT_BUFFER_SIZE
from pathlib import Path
from urllib.parse import quote

from goalkeeper.workspace.git.objects import EXECUTABLE, REGULAR, SYMLINK, Blob, Entry, Streamed

PARTIAL_NAME = ".goalkeeper-partial"  # fixed, so that repeating a write clears up after one that was killed
_LONGEST_NAME = 200
_MANY_PATHS, _REMOVERS = 500, 16
UNREADABLE = Entry("", "")  # something is there, and it equals no file of any tree


def name_for(text: str) -> str:
    """A file name that stands for any text."""
    quoted = quote(os.fsencode(text), safe="")
    return quoted if len(quoted) <= _LONGEST_NAME else sha256(quoted.encode()).hexdigest()


def parents(path: str) -> Iterator[str]:
    """The folders above a relative path, innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def folders_of(paths: Iterable[str]) -> set[str]:
    innermost = {path.rpartition("/")[0] for path in paths} - {""}
    above = {folder.rpartition("/")[0] for folder in innermost} - {""}
    return innermost.union(above, *map(parents, above))


def status_of(location: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(location)
    except OSError:
        return None


def is_folder(location: str | Path) -> bool:
    status = status_of(location)
    return status is not None and stat.S_ISDIR(status.st_mode)


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def is_reachable(root: Path, path: str) -> bool:
    """Whether no symlink or file stands where the path needs a folder."""
    above = (status_of(f"{root}/{folder}") for folder in parents(path))
    return all(status is None or stat.S_ISDIR(status.st_mode) for status in above)


@contextmanager
def opened(location: str) -> Iterator[Streamed | None]:
    """A file or symlink as git would store it, or None for anything else, or if it cannot be read."""
    try:
        descriptor = os.open(location, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        yield _link_at(location)
        return
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            yield None
            return
        with open(descriptor, "rb", buffering=DEFAULT_BUFFER_SIZE, closefd=False) as file:
            mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR
            yield Streamed(mode, Blob.next_in(file, status.st_size))
    finally:
        os.close(descriptor)


def _link_at(location: str) -> Streamed | None:
    try:
        return Streamed(SYMLINK, Blob.of(os.fsencode(os.readlink(location))))
    except OSError:
        return None


def entry_at(location: str) -> Entry | None:
    """What a tree would hold for this location. A folder counts as nothing."""
    with opened(location) as file:
        if file:
            return Entry(file.mode, file.blob.oid())
    return UNREADABLE if os.path.lexists(location) and not is_folder(location) else None


def create(location: str, mode: str, blob: Blob) -> None:
    if mode == SYMLINK:
        os.symlink(b"".join(blob.chunks), location)
        return
    permissions = 0o777 if mode == EXECUTABLE else 0o666
    descriptor = os.open(location, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions)
    try:  # a file object would cost three more system calls, for each of a whole tree's files
        for chunk in blob.chunks:
            while chunk:
                chunk = chunk[os.write(descriptor, chunk) :]
    finally:
        os.close(descriptor)


def replace(location: Path, mode: str, blob: Blob) -> None:
    """Write a file all at once. A file that only its owner could read stays so."""
    partial = location.with_name(PARTIAL_NAME)
    location.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    create(str(partial), mode, blob)
    old = status_of(location)
    if old and stat.S_ISREG(old.st_mode) and mode != SYMLINK:
        plain = old.st_mode & 0o666
        partial.chmod(plain | (plain & 0o444) >> 2 if mode == EXECUTABLE else plain)
    partial.replace(location)


def write(location: Path, content: bytes) -> None:
    replace(location, REGULAR, Blob.of(content))


def copy_tree(
    source: str,
    location: str,
    skipped: Container[str],
    link_target: Callable[[str], str | Path],
    copy_file: Callable[[str, str], object] = shutil.copy2,
) -> None:
    """Copy a file, a link or a folder. Sockets, `skipped` names and what cannot be read stay behind."""
    if (status := status_of(source)) is None:
        return
    if stat.S_ISLNK(status.st_mode):
        os.symlink(link_target(source), location)
    elif stat.S_ISDIR(status.st_mode):
        os.mkdir(location, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
        for entry in entries(source):
            if entry.name not in skipped:
                copy_tree(entry.path, f"{location}/{entry.name}", skipped, link_target, copy_file)
    elif stat.S_ISREG(status.st_mode):
        with suppress(PermissionError, FileNotFoundError):
            copy_file(source, location)


def copy_plain(source: Path, location: Path) -> None:
    """Copy files and folders, but no symlink: one could fetch a file that the wall hides, or lead a write back out."""
    if source.is_symlink():
        return
    with suppress(FileNotFoundError):  # the owner's git may be packing refs
        if source.is_dir():
            location.mkdir(exist_ok=True)
            for inner in source.iterdir():
                copy_plain(inner, location / inner.name)
        elif source.is_file():
            shutil.copy2(source, location)


def delete(root: Path, path: str) -> None:
    """Delete a file if it is there, and the folders that this leaves empty."""
    if not is_folder(root / path):
        (root / path).unlink(missing_ok=True)
    for folder in parents(path):
        with suppress(OSError):
            (root / folder).rmdir()


def remove_if_empty(folder: Path) -> bool:
    """Remove a folder that holds only empty folders. True if there is no folder there now."""
    if is_folder(folder):
        for inner, _, _ in os.walk(folder, topdown=False):
            with suppress(OSError):
                os.rmdir(inner)
    return not is_folder(folder)


def unlock(folder: str) -> None:
    mode = os.lstat(folder).st_mode
    if mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(folder, mode | stat.S_IRWXU)


def destroy(location: str) -> None:
    """Remove whatever is there, read-only folders included."""
    level, folders_by_depth = [location], []
    while level:
        folders = set(filter(is_folder, level))
        _remove_each([path for path in level if path not in folders], os.unlink)
        for folder in folders:
            unlock(folder)
        folders_by_depth.append(list(folders))
        level = [f"{folder}/{name}" for folder in folders for name in os.listdir(folder)]
    for emptied in reversed(folders_by_depth):
        _remove_each(emptied, os.rmdir)


def _remove_each(paths: list[str], remove: Callable[[str], None]) -> None:
    """Some disks take milliseconds to free a file's blocks, and can free many at once."""

    def remove_all(share: list[str]) -> None:
        for path in share:
            with suppress(FileNotFoundError):
                remove(path)

    if len(paths) < _MANY_PATHS:
        remove_all(paths)
        return
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    size = len(paths) // _REMOVERS + 1
    with ThreadPoolExecutor(_REMOVERS) as pool:
        list(pool.map(remove_all, (paths[start : start + size] for start in range(0, len(paths), size))))
