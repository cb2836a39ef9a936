"""The files of one run: changed in memory first, and then on disk, all or none."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from goalkeeper.attached.install.document import UnusableSettings
from goalkeeper.errors import Refused
from goalkeeper.whole_files import replacing


@dataclass
class PendingFile:
    """A file's text before and after. None stands for no file."""

    path: Path  # with links followed, so that they stay links
    before: str | None
    text: str | None


class PendingFiles:
    def __init__(self) -> None:
        self._drafts: dict[Path, PendingFile] = {}

    def __getitem__(self, path: Path) -> PendingFile:
        """Hosts that share a file through a link share its draft."""
        real = Path(os.path.realpath(path))
        if real not in self._drafts:
            text = _read(real)
            self._drafts[real] = PendingFile(real, text, text)
        return self._drafts[real]

    def changed(self) -> list[PendingFile]:
        return [draft for draft in self._drafts.values() if draft.text != draft.before]

    def missing_folders(self) -> list[Path]:
        """Give the folders that have to be made, with parents first."""
        return sorted({folder for draft in self.changed() for folder in draft.path.parents if not folder.exists()})

    def require_writable(self) -> None:
        for draft in self.changed():
            folder = next(folder for folder in draft.path.parents if folder.exists())
            locked = draft.before is not None and not draft.path.stat().st_mode & stat.S_IWUSR
            if locked or not os.access(folder, os.W_OK):
                raise UnusableSettings(draft.path, "is read-only")

    def commit(self) -> None:
        folders, written = self.missing_folders(), []
        try:
            for folder in folders:
                folder.mkdir(mode=0o700, exist_ok=True)
            for draft in self.changed():
                if _read(draft.path) != draft.before:
                    message = f"Another program wrote {draft.path} just now. Nothing was changed."
                    raise Refused("settings_changed", message, "Run this again.")
                written.append(draft)
                _write(draft.path, draft.text)
        except BaseException:
            for draft in written:
                with suppress(OSError):
                    _write(draft.path, draft.before)
            remove_if_empty(folders)
            raise


def remove_if_empty(folders: list[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _read(path: Path) -> str | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnusableSettings(path, "is not a file")
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise UnusableSettings(path, "is not UTF-8 text") from None
    except OSError as error:
        raise UnusableSettings(path, f"cannot be read ({error.strerror})") from None


def _write(path: Path, text: str | None) -> None:
    """A new file is private, because hosts go on to keep keys in theirs."""
    if text is None:
        path.unlink(missing_ok=True)
        return
    with replacing(path) as draft:
        draft.write(text.encode())
        with suppress(FileNotFoundError):
            old = path.stat()
            with suppress(PermissionError):
                os.fchown(draft.fileno(), old.st_uid, old.st_gid)
            os.fchmod(draft.fileno(), stat.S_IMODE(old.st_mode))
