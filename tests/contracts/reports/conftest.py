import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from goalkeeper.verify.reports.collector import Collector
from support.tools import NODE_MODULES, pinned_tool


class Project:
    """A folder in which checks run through a collector. Its paths are awkward on purpose."""

    def __init__(self, folder):
        self.root = folder / "my projéct"
        self.root.mkdir()
        self._scratches = (folder / f"scratch é {number}" for number in range(100))
        inherited = {name: text for name, text in os.environ.items() if not name.startswith(("PYTEST_", "PYTHON"))}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {**inherited, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text).lstrip("\n"))
            (self.root / name).chmod(0o755)

    def collector(self, command="true", env=None, **options):
        scratch = next(self._scratches)
        scratch.mkdir()
        return Collector(command, self.root, scratch, {**self.env, **(env or {})}, **options)

    def check(self, command, env=None, **options):
        collector = self.collector(command, env, **options)
        done = subprocess.run(
            collector.command,
            shell=True,
            cwd=self.root,
            env=collector.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=180,
        )
        self.exit_code = done.returncode
        self.output = (done.stdout + done.stderr).decode(errors="replace")
        print(self.output)
        collector.feed(done.stdout)
        report = collector.finish()
        self.swallowed = collector.swallowed
        return report

    def read(self, output):
        collector = self.collector()
        collector.feed(textwrap.dedent(output).encode())
        return collector.finish()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def node_project(project):
    pinned_tool("jest")
    pinned_tool("vitest")
    (project.root / "node_modules").mkdir()
    for name in (".bin", "jest", "vitest"):
        (project.root / "node_modules" / name).symlink_to(NODE_MODULES / name)
    project.write({"package.json": "{}"})
    project.env["PATH"] = f"{NODE_MODULES / '.bin'}{os.pathsep}{project.env['PATH']}"
    project.env["npm_config_update_notifier"] = "false"
    return project
