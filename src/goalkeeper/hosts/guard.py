"""What a host adds to the wall: its own state is writable, and the settings that run code later are not."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Assignment, Home, Host, SharedFile
from goalkeeper.hosts.records import parse
from goalkeeper.sandbox.capture import MIB, Capture
from goalkeeper.sandbox.places import bytes_of, real
from goalkeeper.sandbox.wall import Mount, Wall
from goalkeeper.whole_files import write_whole

_SCRIPTS = ("*.sh", "*.py", "*.js", "*.mjs", "*.ts")  # hooks and status lines often live beside the settings
_SHARED_FILE_BYTES = 64 * MIB

Entries = dict[str, msgspec.Raw]


@contextmanager
def guarded(wall: Wall, host: Host, assignment: Assignment, scratch: Path, log: Capture) -> Iterator[Wall]:
    """Give the wall for this host. Afterwards, put back the settings that a mount could not protect."""
    # Any agent could leave a hook for any other.
    entries = [entry for other in registry.loadable() for entry in other.project_settings]
    settings = [assignment.workspace / entry for entry in entries]
    covered = {mount.target for mount in wall.mounts}  # by a copy, so the real one must not be shown
    project = tuple(path for path in (assignment.workspace, *assignment.writable) if path not in covered)
    writable = [*wall.writable, assignment.exchange, *(() if assignment.reads_only else project)]
    read_only = (*wall.read_only, *(project if assignment.reads_only else ()))
    mounts, growing = [], list(wall.growing)
    with ExitStack() as cleanup:
        if home := host.home(assignment.env):
            with _explained(f"{home.folder} cannot be prepared for {host.name}"):
                settings += _settings_in(home)
                for folder in (*home.state, *home.growing):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                writable += [*home.state, home.folder]
                growing += home.growing
                mounts += [_copied_folder(folder, scratch) for folder in home.copied]
                mounts += [_private_folder(home.folder / name, scratch) for name in home.private]
                mounts += [cleanup.enter_context(working_copy(file, scratch)) for file in home.shared]
        opened = set(map(real, writable))  # the owner opens a setting by listing it
        settings = [path for path in settings if real(path) not in opened]
        for path in settings:
            if path.is_symlink() or not path.exists():
                cleanup.callback(_put_back, path, _link_of(path), log)
        yield replace(
            wall,
            writable=tuple(writable),
            read_only=(*read_only, *(path for path in settings if not _is_hidden(path, wall))),
            mounts=(*wall.mounts, *mounts),
            growing=tuple(growing),
        )


def _settings_in(home: Home) -> list[Path]:
    """Makes the blanks first, since only what exists can be made read-only."""
    home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in home.blanks.items():
        if os.path.lexists(path := home.folder / name):
            continue
        if text is None:
            path.mkdir(exist_ok=True)
        else:
            path.write_text(text)
    named = [home.folder / name for name in (*home.blanks, *home.settings) if "*" not in name]
    matched = [path for pattern in (*home.settings, *_SCRIPTS) for path in home.folder.glob(pattern)]
    return list(dict.fromkeys(named + matched))


def _private_folder(target: Path, scratch: Path) -> Mount:
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Mount(Path(tempfile.mkdtemp(dir=scratch)), target)


def _copied_folder(target: Path, scratch: Path) -> Mount:
    mount = _private_folder(target, scratch)
    shutil.copytree(target, mount.source, symlinks=True, dirs_exist_ok=True)
    return mount


def _is_hidden(path: Path, wall: Wall) -> bool:
    """A link into a hidden folder is not followed: making its end read-only would show it."""
    return path.is_symlink() and any(real(path).is_relative_to(real(hidden)) for hidden in wall.hidden)


def _link_of(path: Path) -> Path | None:
    return path.readlink() if path.is_symlink() else None


def _put_back(path: Path, link: Path | None, log: Capture) -> None:
    """A mount holds neither a missing path nor a link. What took its place is kept, under a name that nothing runs."""
    if link and _link_of(path) == link:
        return
    with _explained(f"The turn changed {path}, from which agents run code, and that cannot be undone"):
        if os.path.lexists(path):
            aside = path.rename(path.with_name(f"{path.name}.held-{os.urandom(3).hex()}"))
            log.write(os.fsencode(f"\ngoalkeeper: agents run code from {path}, so it was renamed to {aside.name}\n"))
        if link:
            path.symlink_to(link)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NeedsOwner("host_settings", f"{what}: {error}.", "Look at that path, then run again.") from error


@contextmanager
def working_copy(file: SharedFile, scratch: Path) -> Iterator[Mount]:
    """Give a turn a copy of a file that mixes state with settings that run code. Only its state is copied back."""
    original = real(file.path)
    if not original.exists():
        write_whole(original, b"{}\n")
    copy = scratch / file.path.name
    copy.write_bytes(original.read_bytes())
    before = _entries(copy) or {}
    try:
        yield Mount(copy, original)
    finally:
        after = _entries(copy) or {}
        changes = {key: value for key, value in after.items() if key not in file.settings and value != before.get(key)}
        # Read again, because the owner's own sessions write it too.
        if changes and (current := _entries(original)) is not None:
            write_whole(original, msgspec.json.format(msgspec.json.encode(current | changes)))


def _entries(path: Path) -> Entries | None:
    return parse(bytes_of(path, _SHARED_FILE_BYTES), Entries)


@contextmanager
def removing_mount_points(workspace: Path, patterns: Sequence[str]) -> Iterator[None]:
    """Afterwards remove the new, empty mount points that a host's own sandbox leaves when the host is ended."""
    root = real(workspace)

    def matches() -> set[Path]:
        return {path for pattern in patterns for path in root.glob(pattern) if real(path) == path}

    before = matches()
    try:
        yield
    finally:
        for path in sorted(matches() - before, reverse=True):
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                elif path.stat().st_size == 0:
                    path.unlink()
