"""Importing libraries without the parts that they never use here, which would add a quarter to the start-up time."""

import os
import sys
from types import SimpleNamespace

# For each library, a module that it imports, and what it gets instead. With None, that import fails.
_STAND_INS = {
    # msgspec needs uuid, which only asks for the system's name.
    "uuid": ("platform", SimpleNamespace(system=lambda: os.uname().sysname)),
    "msgspec": ("typing_extensions", None),
    # Python comes with no translations, but argparse would search the disk for one for each of its phrases.
    "argparse": ("gettext", SimpleNamespace(gettext=str, ngettext=lambda one, many, n: one if n == 1 else many)),
}


def load(libraries: tuple[str, ...]) -> None:
    """Whatever is imported afterwards gets the real modules."""
    for library in libraries:
        left_out, stand_in = _STAND_INS[library]
        if left_out not in sys.modules:
            sys.modules[left_out] = stand_in  # type: ignore[assignment]
            try:
                __import__(library)
            finally:
                del sys.modules[left_out]
