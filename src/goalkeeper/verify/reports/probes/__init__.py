"""Code that runs inside the check, and writes down what its test runners do.

This folder is copied beside the check as the package `goalkeeper_probes`. It runs in the project's own
interpreters, so it needs only the standard library of Python 3.8 or Node 14, and its imports are relative.
"""

from __future__ import annotations

import sys
from importlib.machinery import FileFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType


def _unfiled(code: CodeType) -> CodeType:
    constants = tuple(_unfiled(each) if isinstance(each, type(code)) else each for each in code.co_consts)
    return code.replace(co_filename="<goalkeeper>", co_consts=constants)


class _Loader(SourceFileLoader):
    """Loads a probe as code with no file. coverage.py would count a file, and hold it against the project."""

    def exec_module(self, module: ModuleType) -> None:
        del module.__file__
        if code := self.get_code(module.__name__):
            exec(_unfiled(code), module.__dict__)


if __name__ == "goalkeeper_probes":
    del globals()["__file__"]
    for _function in (_unfiled, _Loader.exec_module):
        _function.__code__ = _unfiled(_function.__code__)
    sys.path_importer_cache[__path__[0]] = FileFinder(__path__[0], (_Loader, [".py"]))
