"""The outside programs that tests drive, and skipping when one is missing."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
NODE_MODULES = REPOSITORY / ".tools" / "node_modules"
_ELSEWHERE = {"opencode": "hosts/node_modules/.bin", "gemini": "hosts/node_modules/.bin", "dsh": "deepseek/bin"}
if os.environ.get("OLDEST_HOSTS"):
    _ELSEWHERE |= dict.fromkeys(("claude", "codex"), "oldest/node_modules/.bin")


def unavailable(reason):
    """Skip the test. In CI everything must be there, so it fails instead."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason}, and CI may not skip")
    pytest.skip(reason)


def system_tool(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def pinned_tool(name):
    """A program that `make tools` installed. One that came with the machine is never used."""
    folder = NODE_MODULES.parent.resolve() / _ELSEWHERE[name] if name in _ELSEWHERE else NODE_MODULES / ".bin"
    path = folder / name
    return path if path.exists() else unavailable(f"{name} is not in .tools: run `make tools`")
