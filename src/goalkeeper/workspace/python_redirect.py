"""Makes an editable install import a snapshot or a worktree rather than the folder it was made from.

This file is copied out as `sitecustomize.py` and runs in the project's own Python, which may be as old as 3.8.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def redirect(live: str, snapshot: str) -> None:
    def moved(path: str) -> str:
        real = os.path.realpath(path)
        if not os.path.isabs(path) or not (real + os.sep).startswith(live + os.sep):
            return path
        if (real + os.sep).startswith(snapshot + os.sep):
            return path
        counterpart = snapshot + real[len(live) :]
        return path if os.path.realpath(counterpart) == real else counterpart  # a shared folder stays as it is

    sys.path[:] = map(moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)
        elif name == "editables.redirector":  # Hatch and PDM
            mapping = getattr(module.RedirectingFinder, "_redirections", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})


def run_next_sitecustomize(here: str) -> None:
    """Python runs only the first on the path. Leaving the path keeps the next from coming back to this one."""
    position = sys.path.index(here) if here in sys.path else 0
    sys.path[:] = [path for path in sys.path if path != here]
    spec = PathFinder.find_spec("sitecustomize", sys.path[position:])
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    with open(os.path.join(here, "roots"), "rb") as roots:
        live, snapshot = os.fsdecode(roots.read()).split("\0")
    redirect(live, snapshot)
    run_next_sitecustomize(here)
    redirect(live, snapshot)  # in a snapshot of a worktree, the next has just led from the checkout to `live`


if __name__ != "goalkeeper.workspace.python_redirect":
    main()
