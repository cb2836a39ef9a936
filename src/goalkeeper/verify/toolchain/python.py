"""In a folder that Python imports from: the test runners, their plugins, and what runs as Python starts."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path

from goalkeeper.sandbox.places import text_of
from goalkeeper.verify.toolchain.parts import ANY_RELEASE, Digests, ToolFile, digest_of, files_under, names_in

_RUNNERS = frozenset({"pytest", "_pytest", "pluggy", "iniconfig", "xdist", "coverage", "nose2", "py"})
_START_UP = frozenset({"sitecustomize", "usercustomize"})
_CODE = (".py", ".pyc", ".so", ".pyd")
_PLUGINS = re.compile(r"^\s*\[pytest11\]\s*$(.*?)(?=^\s*\[|\Z)", re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(r"^import[ \t].*", re.MULTILINE)
# How build backends make a project importable in place.
_IN_PLACE = re.compile(r"editable|-nspkg\.pth$")


class ImportFolder:
    def __init__(self, folder: Path, digests: Digests, *, project_is_plugin: bool) -> None:
        self.folder = folder
        self._digests = digests
        self._project_is_plugin = project_is_plugin
        self._names = names_in(folder)
        self._listing = cache(names_in)

    def parts(self, tools: Collection[str]) -> Iterator[ToolFile]:
        """`tools` are the other programs that decide the check, such as a linter."""
        yield from self._modules(_RUNNERS.union(tools))
        yield from self.hooks()
        for name in (name for name in self._names if name.endswith(".pth")):
            text = text_of(self.folder / name)
            if _IMPORT.search(text):
                yield from self._start_up_file(self.folder / name, text)
            for line in text.splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")) and "\0" not in line:
                    added = Path(os.path.normpath(self.folder / line.rstrip()))
                    yield from ImportFolder(added, self._digests, project_is_plugin=self._project_is_plugin).hooks()

    def hooks(self) -> Iterator[ToolFile]:
        yield from self._modules(_START_UP)
        for name in self._names:
            if name.lower().endswith((".dist-info", ".egg-info")):
                yield from self.plugins(self.folder / name)

    def plugins(self, metadata: Path) -> Iterator[ToolFile]:
        file = metadata / "entry_points.txt"
        if not (entries := "".join(_PLUGINS.findall(text_of(file))).strip()):
            return
        yield ToolFile(
            file, digest_of(entries), lambda: ANY_RELEASE if self._project_is_plugin else self._release(file)
        )
        for module in re.findall(r"=\s*(\w[\w.]*)", entries):
            place = self.folder.joinpath(*module.split("."))
            if metadata.suffix == ".dist-info":  # beside an egg-info lies the project's own source
                yield from self._files([place.with_suffix(".py"), place / "__init__.py"])

    def installed(self, file: Path) -> bool:
        """Whether the file is as some installer recorded it."""
        return self._owner(file) is not None

    def _start_up_file(self, file: Path, text: str) -> Iterator[ToolFile]:
        """Give a .pth file that has code in it, and the modules that it imports."""
        modules = [self.folder / f"{name}.py" for name in re.findall(r"\bimport[ \t]+(\w+)", text)]
        if _IN_PLACE.search(file.name):
            for each in filter(os.path.isfile, (file, *modules)):
                yield ToolFile(each, self._digests.of(each), partial(self._in_place, each))
        elif text.strip() == "import _virtualenv":  # written by virtualenv and uv, and recorded by neither
            yield from (ToolFile(each, self._digests.of(each), self._environment) for each in (file, *modules))
        else:
            yield from self._files([file, *modules])

    def _modules(self, wanted: Collection[str]) -> Iterator[ToolFile]:
        for name in self._names:
            if name.partition(".")[0] in wanted:
                yield from self._files(files_under(self.folder / name, _CODE, ("__pycache__",)))

    def _files(self, files: Iterable[Path]) -> Iterator[ToolFile]:
        for file in files:
            if digest := self._digests.of(file):
                yield ToolFile(file, digest, partial(self._release, file), is_packaged=True)
                yield from (ToolFile(each, self._digests.of(each), is_cache=True) for each in self._compiled(file))

    def _compiled(self, source: Path) -> list[Path]:
        folder, stem = source.with_name("__pycache__"), f"{source.stem}."
        return [folder / name for name in self._listing(folder) if name.startswith(stem) and name.endswith(".pyc")]

    def _in_place(self, file: Path) -> str | None:
        return ANY_RELEASE if self.installed(file) else None

    def _environment(self) -> str | None:
        settings = text_of(self.folder.parents[2] / "pyvenv.cfg") if len(self.folder.parents) > 2 else ""
        return digest_of(settings) if re.search(r"^(uv|virtualenv) *=", settings, re.MULTILINE) else None

    def _release(self, file: Path) -> str | None:
        """Name the release that installed a file. A package built from a local folder is the agent's own code."""
        if (owner := self._owner(file)) is None:
            return None
        is_local = '"file:' in text_of(owner / "direct_url.json") and "conda" not in text_of(owner / "INSTALLER")
        if is_local:
            return ANY_RELEASE if self._project_is_plugin else None
        return f"{self.folder.parent.name}/{owner.name}"

    def _owner(self, file: Path) -> Path | None:
        """The metadata folder whose RECORD has the file with its present content."""
        path, digest = os.path.relpath(file, self.folder), f"sha256={self._digests.of(file)}"
        for metadata, record in self._records.items():
            if (end := record.find(digest)) < 0:
                continue
            lines = [line for line in record[record.rfind("\n", 0, end) + 1 :].splitlines() if digest in line]
            if any(os.path.normpath(row[0]) == path for row in csv.reader(line[:4096] for line in lines)):
                return metadata
        return None

    @cached_property
    def _records(self) -> dict[Path, str]:
        folders = (self.folder / name for name in self._names if name.endswith(".dist-info"))
        return {folder: text_of(folder / "RECORD") for folder in folders if os.path.exists(folder / "INSTALLER")}
