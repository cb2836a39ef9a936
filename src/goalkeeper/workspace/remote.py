"""A git remote, reached as the user reaches it: with their configuration and credentials, but no prompt and no hook."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from goalkeeper.errors import NeedsOwner

TIMEOUT_S = 600
_SETTINGS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=", "-c", "gc.auto=0")
_REFUSALS = re.compile(
    r"\[(remote )?rejected\]|denied|Authentication failed|could not read Username|error: 40[13]", re.I
)
WORKFLOW_REFUSAL = re.compile(r"without .workflows?. (scope|permission)")
WORKFLOW_HINT = (
    "Only a token with the `workflow` scope may change .github/workflows. Run `gh auth refresh --scopes workflow`, "
    "or give a fine-grained token or an app the Workflows permission."
)
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")
_LOCAL_ONLY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class RemoteError(NeedsOwner):
    def __init__(self, command: str, remote: str, complaint: str) -> None:
        lines = [line.strip() for line in complaint.splitlines() if line.strip()] or ["no answer"]
        refusal = next(filter(_REFUSALS.search, lines), None)
        message = _CREDENTIALS.sub("", f"`git {command}` failed for {remote}: {(refusal or lines[0]).rstrip('.')}.")
        hint = f"See that `git {command}` works there without a prompt."
        super().__init__("remote_failed", message, WORKFLOW_HINT if WORKFLOW_REFUSAL.search(complaint) else hint)
        self.refused = refusal is not None  # as against a connection that broke


class Remote:
    def __init__(self, folder: Path, name: str, env: Mapping[str, str]) -> None:
        """`name` is one of the remotes of the repository in `folder`, or a URL."""
        self.name = name
        self._folder = folder
        self._env = {key: value for key, value in env.items() if key not in _LOCAL_ONLY}

    def tips(self, *patterns: str) -> dict[str, str]:
        """The commit of each ref that matches."""
        rows = (row.split("\t") for row in self._run("ls-remote", "--", self.name, *patterns).splitlines())
        return {ref: commit for commit, ref in rows}

    def fetch(self, *refspecs: str) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        self._run("fetch", *options, "--", self.name, *refspecs)

    def push(self, *refspecs: str) -> None:
        self._run("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", self.name, *refspecs)

    def _run(self, command: str, *args: str) -> str:
        try:
            done = subprocess.run(
                ["git", *_SETTINGS, command, *args],
                cwd=self._folder,
                env=self._env | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_S,
                start_new_session=True,  # with no terminal, ssh cannot ask either
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RemoteError(command, self.name, str(error)) from error
        if done.returncode:
            raise RemoteError(command, self.name, done.stderr.decode(errors="replace"))
        return os.fsdecode(done.stdout)
