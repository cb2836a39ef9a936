import shutil
from pathlib import Path

import pytest

from support.github import StandIn
from support.owner import Owner
from support.project_on_github import Oversleeper, ProjectOnGitHub


class Reporting(ProjectOnGitHub):
    """In a plain folder, which is the cheapest, until `clone` is called."""

    def __init__(self, owner, hub):
        self.owner, self.hub, self.repo, self.clock = owner, hub, hub.repo(), Oversleeper()
        owner.env |= hub.env
        hub.now, self.clock.nap_s = self.clock.now, 6 * 3600
        self.clock.longest_s = 0  # reports are made on time
        self.words = ["ci-report", self.repo.url]

    def clone(self):
        self.repo.push("main", {"calc.py": "old\n", ".gitignore": "ci-reports/\n"})
        self.owner.shell(f"rm *.py; git clone -q {self.repo.clone_url} .")
        self.words = ["ci-report"]

    def start(self, *flags, turns=(), code=5):
        """`turns` are shell scripts for the first turns, in which `$analyst` is the agent that gets it right."""
        analyst = shutil.copy(Path(__file__).with_name("analyst.py"), self.owner.folder / "home")
        scripts = [script.replace("$analyst", f"python {analyst}") for script in (*turns, "$analyst")]
        self.line = [*self.words, *flags, "--command", self.owner.agent(*scripts[:-1], otherwise=scripts[-1]), "--once"]
        return self.owner.json(*self.line, code=code)

    def fail(self, error="KeyError: 'name'", repo=None, **options):
        log = f"##[group]Run pytest\nE  {error}\n1 failed, 7 passed in {next(self.hub.ids)}s\n##[error]Exit code 1."
        return (repo or self.repo).run("a" * 40, log=log, **options)

    def next_day(self):
        """Until the next period has ended, or the owner is needed."""
        ended = len(self.owner.events("period_ended"))
        return self.wait(lambda: len(self.owner.events("period_ended")) > ended, hours=26)

    @property
    def reports(self):
        return [path.read_text() for path in sorted(self.owner.repo.glob("ci-reports/*.md"))]

    @property
    def turns(self):
        return len(self.owner.events("attempt_started"))


@pytest.fixture
def hub(tmp_path):
    with StandIn(tmp_path / "hub") as made:
        yield made


@pytest.fixture
def ci(owner, hub):
    return Reporting(owner, hub)


@pytest.fixture
def owner(tmp_path):
    made = Owner(tmp_path, git=False)
    yield made
    made.close()
