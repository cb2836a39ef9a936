import os
import subprocess

import pytest

from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.snapshot import Snapshot


class Workspace:
    """A folder as its user sees it, with Goalkeeper's checkpoints and snapshot beside it."""

    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self.state = root.with_name(f"{root.name} state")
        self.checkpoints = Checkpoints(root, self.state / "checkpoints")
        self.snapshot = Snapshot(self.checkpoints, self.state / "snapshot")

    def declare(self):
        """Hold what is ignored now, as declaring a goal does."""
        ignored = self.checkpoints.ignored_now()
        self.checkpoints = Checkpoints(self.root, self.state / "checkpoints", ignored)
        self.snapshot = Snapshot(self.checkpoints, self.state / "snapshot")
        return ignored

    def git(self, *args, cwd=None):
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
        done = subprocess.run(["git", *identity, *args], cwd=cwd or self.root, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, files):
        for path, content in files.items():
            location = self.root / path
            location.parent.mkdir(parents=True, exist_ok=True)
            location.write_bytes(os.fsencode(content))

    def read(self, path):
        return (self.root / path).read_text()

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")
        return self.git("rev-parse", "HEAD")

    def take(self):
        return self.checkpoints.take()

    def contents(self, tree=None):
        files = self.checkpoints.files(tree or self.take().tree)
        blobs = self.checkpoints.read(entry.oid for entry in files.values())
        return {path: os.fsdecode(blobs[entry.oid]) for path, entry in files.items()}

    def git_directory(self):
        return {path: path.read_bytes() for path in (self.root / ".git").rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    for name, default in (("CARGO_HOME", "~/.cargo"), ("RUSTUP_HOME", "~/.rustup")):
        monkeypatch.setenv(name, os.environ.get(name, os.path.expanduser(default)))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return folder


@pytest.fixture
def workspace_at(tmp_path):
    return lambda name: Workspace(tmp_path / name)


@pytest.fixture
def folder(workspace_at):
    return workspace_at("my projét")


@pytest.fixture
def repo(folder):
    folder.git("init", "-q", "-b", "main")
    return folder
