"""Put the probes where the check's test runners will load them. A runner that misses them runs as it always did."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from goalkeeper.verify.reports.probes.journal import CANARY, CHANNEL, JOURNALS, SHIMS
from goalkeeper.verify.reports.probes.selection import SELECTION
from goalkeeper.verify.reports.probes.startup import python_path_with

# Reached through a shim on PATH, which holds even where a Makefile or a script sets PYTHONPATH or NODE_OPTIONS.
SHIMMED = ("python", "python3", "pytest", "uv", "poetry", "node", "go", "cargo")

_COMMAND_START = r"""((?:^|[;&|(\n]|\b(?:export|env|exec|then|do)\s|\bsh -\w*c\s+['"])\s*(?:\w+=[^\s;&|]*\s+)*?)"""
_SETS_PYTHONPATH = re.compile(_COMMAND_START + r"""PYTHONPATH=(?P<empty>(?=(?:""|'')?(?:[\s;]|$)))?""")
_RUNS_GO_OR_CARGO = re.compile(_COMMAND_START + r"((?:[\w~$./{}-]*/)?(?:go|cargo) +(?:\+\S+ +)?test\b)")


class Injection:
    def __init__(self, scratch: Path) -> None:
        self._site = scratch / "site"
        self._probes = self._site / "goalkeeper_probes"
        self._shim = self._probes / "shim.sh"
        self._shims = self._site / "bin"
        self._selection = self._site / "selection.json"
        self.journals = scratch / "journals"
        self.channel = self.journals / CHANNEL

    def install(self, path: str) -> None:
        self.journals.mkdir(parents=True)
        self._shims.mkdir(parents=True)
        (self._probes / "node_modules").mkdir(parents=True)
        elsewhere = {"sitecustomize.py": self._site, "canary_setup.cjs": self._probes / "node_modules"}
        for folder in (self._site, self._probes):
            (folder / "__pycache__").mkdir()
        for probe in _probes():
            probe.write_into(elsewhere.get(probe.name, self._probes))
        for program in SHIMMED:
            if shutil.which(program, path=path):  # a script that looks for a program must not find a mere shim
                script = f'#!/bin/sh\nexec /bin/sh {shlex.quote(str(self._shim))} {program} "$@"\n'
                (self._shims / program).write_bytes(os.fsencode(script))
                (self._shims / program).chmod(0o755)

    def select(self, plans: Mapping[str, object]) -> None:
        self._selection.write_text(json.dumps(plans))

    def environment(self, env: Mapping[str, str], *, canary: bool) -> dict[str, str]:
        preload = re.sub(r'(["\\])', r"\\\1", str(self._probes / "preload.cjs"))
        node_option = f'--require "{preload}"'
        return {
            **env,
            JOURNALS: str(self.journals),
            CANARY: str(self.channel) if canary else "",
            SELECTION: str(self._selection) if self._selection.exists() else "",
            SHIMS: str(self._shims),
            "GOALKEEPER_PYTHON": os.path.realpath(sys.executable),
            "GOALKEEPER_NODE_OPTION": node_option,
            "PATH": f"{self._shims}{os.pathsep}{env.get('PATH', os.defpath)}",
            "PYTHONPATH": python_path_with(str(self._site), env.get("PYTHONPATH", "")),
            "NODE_OPTIONS": f"{node_option} {env.get('NODE_OPTIONS', '')}".strip(),
        }

    def command(self, command: str) -> str:
        """Rewrite a command that would get past both the environment and the shims. Any other stays as it is."""

        def keep_probes(match: re.Match[str]) -> str:
            return match[0] + _escape(self._site) + ("" if match["empty"] is not None else os.pathsep)

        def through_shim(match: re.Match[str]) -> str:
            off_path = "/" in match[2] or re.search(r"\bPATH=", command)
            return f"{match[1]}/bin/sh {_escape(self._shim)} {match[2]}" if off_path else match[0]

        return _RUNS_GO_OR_CARGO.sub(through_shim, _SETS_PYTHONPATH.sub(keep_probes, command))


class _Probe(NamedTuple):
    name: str
    source: bytes
    mtime_ns: int
    bytecode: dict[str, bytes]  # by its name, if there is any

    def write_into(self, folder: Path) -> None:
        """Write the probe with its bytecode, or each check would compile it again.

        Python trusts the bytecode for a source of the same size and mtime.
        """
        for name, content in {self.name: self.source, **self.bytecode}.items():
            with open(f"{folder}/{name}", "wb") as file:
                file.write(content)
        os.utime(f"{folder}/{self.name}", ns=(self.mtime_ns, self.mtime_ns))


@cache
def _probes() -> list[_Probe]:
    folder, probes = Path(__file__).with_name("probes"), []
    for file in (file for file in folder.iterdir() if file.suffix in (".py", ".cjs", ".mjs", ".sh")):
        name = f"__pycache__/{file.stem}.{sys.implementation.cache_tag}.pyc"
        bytecode = {name: (folder / name).read_bytes()} if file.suffix == ".py" and (folder / name).exists() else {}
        probes.append(_Probe(file.name, file.read_bytes(), file.stat().st_mtime_ns, bytecode))
    return probes


def _escape(path: Path) -> str:
    """Backslashes, unlike quotes, also work inside `sh -c '...'`."""
    return re.sub(r"([^\w/.\x80-\U0010ffff-])", r"\\\1", str(path))
