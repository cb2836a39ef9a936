"""Attach the probes when pytest or unittest is imported. Every Python in the check pays for this, so it is small."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

PROBES = {"_pytest.config": "pytest_probe", "unittest": "unittest_probe"}


def install() -> None:
    if any(isinstance(finder, ImportWatcher) for finder in sys.meta_path):
        return
    os.environ.pop("GOALKEEPER_TRIED", None)
    sys.meta_path.insert(0, ImportWatcher())
    _keep_current_folder_importable()
    if "unittest" in sys.modules:
        _probe("unittest").attach(sys.modules["unittest"])
    if _is_unittest_script():
        __import__("unittest")
        _probe("unittest").expect_run(os.path.abspath(sys.argv[0]))


class ImportWatcher:
    waiting = set(PROBES)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        finders: list[Any] = [each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")]
        self.waiting.remove(name)  # another finder may ask all the others in its turn
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        self.waiting.add(name)
        if spec and hasattr(spec.loader, "get_filename"):
            spec.loader = AttachingLoader(spec.loader)
        return spec  # type: ignore[no-any-return]


class AttachingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        ImportWatcher.waiting.discard(module.__name__)
        _probe(module.__name__).attach(module)


def _probe(watched: str) -> Any:
    return __import__(PROBES[watched], globals(), level=1)


def _is_unittest_script() -> bool:
    script = (getattr(sys, "argv", None) or [""])[0]
    if "test" not in os.path.basename(script) or not script.endswith(".py") or not os.access(script, os.R_OK):
        return False
    with open(script, "rb") as file:
        source = file.read()
    calls_main = any(line.lstrip().startswith(b"unittest.main(") for line in source.splitlines())
    return calls_main and b"pytest.main(" not in source


def python_path_with(site: str, python_path: str) -> str:
    """A trailing slash on `site` records that the owner had put nothing in the variable."""
    folders = python_path.split(os.pathsep) if python_path else []
    return os.pathsep.join([site if _has_owners_folder(folders) else site + os.sep, *folders])


def _keep_current_folder_importable() -> None:
    """`PYTHONPATH=$PYTHONPATH:src` takes in the current folder when the variable is empty, and now it never is."""
    site = os.path.dirname(sys.modules[str(__package__)].__path__[0])
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if site + os.sep in folders and _has_owners_folder(folders):
        sys.path.append(os.path.abspath(os.curdir))


def _has_owners_folder(folders: list[str]) -> bool:
    """Each of Goalkeeper's folders is there for its sitecustomize."""
    return not all(os.path.exists(os.path.join(folder, "sitecustomize.py")) for folder in folders)
