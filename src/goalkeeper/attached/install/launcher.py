"""How a host starts this copy of Goalkeeper."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import goalkeeper
from goalkeeper.errors import BadInput
from goalkeeper.hosts.tools import sdk_is_installed

# Neither PYTHONPATH nor the project's folder may supply the package. `-I` would also lose `pip install --user`.
_ISOLATED = ("-E", "-P")
_MODULE = ("-m", "goalkeeper")
_HOOK_OPENING = "/bin/sh -c 'if [ -x "


class Launcher(NamedTuple):
    python: str
    witness: str  # a file that goes when Goalkeeper does
    has_mcp: bool

    @classmethod
    def running(cls) -> "Launcher":
        witness = Path(goalkeeper.__file__).with_name("__main__.py")
        return cls(sys.executable, str(witness), sdk_is_installed())

    def argv(self, *words: str) -> list[str]:
        return [self.python, *_ISOLATED, *_MODULE, *words]

    def hook(self, host: str, event: str) -> str:
        """Give a hook's command. Once Goalkeeper is gone it succeeds, since a host may read a failure as a refusal."""
        there = f"[ -x {shlex.quote(self.python)} ] && [ -f {shlex.quote(self.witness)} ]"
        script = f"if {there}; then exec {shlex.join(self.argv('hook', host, event))}; fi; command -p cat >/dev/null"
        return f"/bin/sh -c {shlex.quote(script)}"

    def require_startable(self) -> None:
        probe = subprocess.run([self.python, *_ISOLATED, "-c", "import goalkeeper"], capture_output=True, check=False)
        if probe.returncode:
            raise BadInput(
                "not_installed",
                f"{self.python} finds Goalkeeper only through PYTHONPATH or this folder, so no hook could start it.",
                "Install it with pipx, `uv tool` or pip, and run this again.",
            )


def is_our_hook(command: object, host: str) -> bool:
    """Recognise our hook wherever Goalkeeper was when it wrote it. A user's hook that calls Goalkeeper is theirs."""
    call = f" {' '.join(_MODULE)} hook {host} "
    return isinstance(command, str) and command.startswith(_HOOK_OPENING) and call in command


def is_our_server(words: object) -> bool:
    ending = [*_ISOLATED, *_MODULE, "mcp"]
    return isinstance(words, list) and words[-len(ending) :] == ending
