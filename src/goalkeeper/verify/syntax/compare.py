"""What an edit did to the old tests: everything that the owner must be asked about, and nothing else."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath
from posixpath import basename

from goalkeeper.verify.syntax.fingerprint import fingerprint
from goalkeeper.verify.syntax.languages import language_of, python_refuses
from goalkeeper.verify.syntax.pairing import Difference, compare_outlines, families_around, family_of
from goalkeeper.verify.syntax.scopes import Outline

# Source files in these folders are read by tests, and even their layout may matter.
DATA_FOLDERS = {"testdata", "data", "fixtures", "__fixtures__", "snapshots", "__snapshots__", "golden", "ui"}
# A runner picks these up unasked, so even a new one may act on old tests.
SETTINGS = {"pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml", "setup.py", "noxfile.py", "build.rs"}
SETTINGS |= {"sitecustomize.py", "usercustomize.py", "pytest.py", "unittest.py", "junit-platform.properties"}
SETTINGS_PREFIXES = (".mocharc", ".babelrc", ".pytest.", "pytest.toml", "vitest.workspace.")


def differences(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> list[Difference]:
    """`old` holds the pinned files that were changed or deleted, and `new` what is left of them and what was added.

    A file may also be given unchanged in both. Then a new fixture or Go helper that shadows a name in it is noticed.
    """
    edited = {path for path in {*old, *new} if old.get(path) != new.get(path)}
    reached = {family_of(path) for path in edited}
    before: dict[str, Outline] = {}
    after: dict[str, Outline] = {}
    files = []
    for path in sorted({*old, *new}):
        if path not in edited:
            if _is_reached(path, reached) and (outline := _outline(path, old[path])):
                before[path] = after[path] = outline
            continue
        was, now = (_outline(path, side[path]) if path in side else None for side in (old, new))
        if _is_compared_whole(path, was, now, in_old=path in old, in_new=path in new):
            if _matters_whole(path, was, now, in_old=path in old):
                files.append(Difference("file", path, "", _shown(old.get(path)), _shown(new.get(path)), None))
        elif path in old or (now and now.tests) or not _is_never_imported(path, new):
            before.update({path: was} if was else {})
            after.update({path: now} if now else {})
    return [*compare_outlines(before, after), *files]


def bearing_on(edited: Collection[str], added: Iterable[str], untouched: Iterable[str]) -> list[str]:
    """Give the untouched files that `differences` would look at, so that a large suite need not be read whole."""
    if any(map(_may_be_never_imported, added)):
        return list(untouched)
    reached = set(map(family_of, edited))
    return [path for path in untouched if _is_reached(path, reached)]


def _outline(path: str, content: bytes) -> Outline | None:
    """Outline a file, or return None for data and for whatever cannot be read as code."""
    if not language_of(path) or b"\0" in content:
        return None
    outline, folders = Outline(path, content), set(PurePosixPath(path).parts[:-1])
    if outline.root.has_error or (outline.language == "python" and python_refuses(content, outline.root)):
        return None
    is_named_as_test = "test" in basename(path).lower() or ".spec." in basename(path)
    is_data = "testdata" in folders or (folders & DATA_FOLDERS and not is_named_as_test and not outline.tests)
    return None if is_data else outline


def _is_compared_whole(path: str, was: Outline | None, now: Outline | None, *, in_old: bool, in_new: bool) -> bool:
    is_unread = (in_old and not was) or (in_new and not now)
    is_deleted_helper = was is not None and not in_new and not was.tests and was.language != "go"
    return is_unread or is_deleted_helper or _is_settings(path)


def _matters_whole(path: str, was: Outline | None, now: Outline | None, *, in_old: bool) -> bool:
    if not in_old:
        is_loaded_unasked = basename(path) == "conftest.py" or path.endswith("_test.go")
        return _is_settings(path) or (is_loaded_unasked and "testdata" not in PurePosixPath(path).parts)
    return not (was and now and len({fingerprint([each.root], path, each.source).digest for each in (was, now)}) == 1)


def _is_never_imported(path: str, files: Mapping[str, bytes]) -> bool:
    """Whether it is a Python file that no runner collects and no other file names, such as input for a type checker."""
    stem = PurePosixPath(path).stem.encode()
    others = (content for other, content in files.items() if other != path)
    return _may_be_never_imported(path) and not any(stem in each for each in others)


def _may_be_never_imported(path: str) -> bool:
    stem = PurePosixPath(path).stem
    return path.endswith(".py") and "test" not in stem and stem != "__init__"


def _is_settings(path: str) -> bool:
    name = basename(path)
    is_config = ".config." in name and ".test." not in name and ".spec." not in name
    return (
        name in SETTINGS or name.startswith(SETTINGS_PREFIXES) or is_config or "__mocks__" in PurePosixPath(path).parts
    )


def _shown(content: bytes | None) -> str:
    if content is not None and b"\0" in content:
        return f"(binary, {len(content)} bytes)"
    return (content or b"").decode(errors="backslashreplace")


def _is_reached(path: str, families: set[tuple[str, str]]) -> bool:
    """Whether an edit elsewhere can change what the names in this file mean, or the other way round."""
    shares_names = language_of(path) in ("python", "go")
    return basename(path) == "conftest.py" or (shares_names and not families.isdisjoint(families_around(path)))
