"""Python's way in: put on PYTHONPATH, this runs as each interpreter starts. Any version must be able to parse it."""

import os
import sys


def watch_test_runners():
    # type: () -> None
    __import__("goalkeeper_probes.startup").startup.install()


def run_next_sitecustomize():
    # type: () -> None
    from importlib.machinery import PathFinder

    here = os.path.dirname(os.path.abspath(__file__))
    folders = [os.path.abspath(folder) for folder in sys.path]
    later = folders[folders.index(here) + 1 :] if here in folders else folders
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in later if folder != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec  # slow to import, and seldom needed

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if __name__ == "sitecustomize" and sys.hexversion >= 0x03050000:
    if sys.hexversion >= 0x03080000:
        watch_test_runners()
    run_next_sitecustomize()
