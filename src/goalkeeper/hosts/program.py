"""Finding a host's program, and asking it short questions."""

import os
import shlex
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from goalkeeper.sandbox.capture import Capture

_PATIENCE_S = 30


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    return shutil.which(name, path=env.get("PATH", os.defpath))


def ask(argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> str:
    """The standard output of a command that should end by itself soon."""
    from goalkeeper.sandbox.process import Command, run  # a hook loads a host only to read its records

    output = Capture()
    command = Command(tuple(argv), cwd, env, marker=uuid.uuid4().hex)
    run(command, None, on_stdout=output.write, on_stderr=lambda _: None, timeout_s=_PATIENCE_S)
    return output.text()


def sandbox_holds(run_sandboxed: Callable[[str], object], workspace: Path, forbidden: Path) -> bool:
    """Tries a sandbox with a shell script. Only the files count: a broken sandbox can still exit 0."""
    name = f".goalkeeper-probe-{uuid.uuid4().hex}"
    allowed, refused = workspace / name, forbidden / name
    if not forbidden.is_dir():  # a write there would fail with no sandbox at all
        return False
    try:
        run_sandboxed(f"touch {shlex.quote(str(refused))}; touch {shlex.quote(str(allowed))}")
        return allowed.exists() and not refused.exists()
    finally:
        for path in (allowed, refused):
            with suppress(OSError):
                path.unlink()
