"""`goalkeeper workflow-skills`: the skill, the hooks and the MCP server, in the user's own agents."""

import argparse
import os
from collections.abc import Iterator

from goalkeeper.attached.install.installer import Installer, Report
from goalkeeper.attached.install.targets import TARGETS
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.verb import Verb
from goalkeeper.errors import BadInput

_LABELS = {"skill": "skill", "hooks": "hooks", "mcp": "MCP server"}
_STYLES = {"installed": "green", "missing": "dim"}


class WorkflowSkills(Verb):
    """Set up the skill, the hooks and the MCP server in your agents."""

    of_goal = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--install", action="store_true", help="add Goalkeeper's entries, or update them")
        action.add_argument("--uninstall", action="store_true", help="take them out")
        parser.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")
        parser.add_argument(
            "--host",
            action="extend",
            nargs="+",
            choices=list(TARGETS),
            metavar="NAME",
            help=f"{', '.join(TARGETS)} (default: those that are on the PATH or have a configuration folder)",
        )

    def execute(self) -> int:
        installer = Installer(os.environ, self.args.host or ())
        if self.args.install or self.args.uninstall:
            self.session.require_owner()
            report = (installer.install if self.args.install else installer.uninstall)(dry_run=self.args.dry_run)
        elif self.args.dry_run:
            raise BadInput("usage", "--dry-run has nothing to try.", "Add --install or --uninstall.")
        else:
            report = installer.status()
        self.show(report, self._lines(report))
        return 0

    def _lines(self, report: Report) -> Iterator[Line]:
        for change in report.changes:
            if self.args.dry_run:
                yield Styled(change.path, "bold")
                yield from (Styled(line, "green" if line[0] == "+" else "red") for line in change.diff)
                yield ""
            else:
                yield f"Changed {change.path}"
        for host in report.hosts:
            row: list[str | Styled] = [Styled(f"{host.host:<8}", "bold")]
            for part, state in host.parts.items():
                row += [f"  {_LABELS[part]}: ", Styled(state, _STYLES.get(state, "yellow"))]
            yield row
            if not self.args.uninstall or "edited" in host.parts.values():
                yield from (f"          {note}" for note in host.notes)
        if closing := self._closing(report):
            yield closing

    def _closing(self, report: Report) -> str | None:
        if not report.hosts:
            return "No agent is on the PATH or has a configuration folder."
        if not (self.args.install or self.args.uninstall):
            behind = any({"missing", "outdated"} & set(host.parts.values()) for host in report.hosts)
            return "Run `goalkeeper workflow-skills --install` to set up the rest." if behind else None
        if not report.changes:
            return "Nothing to change."
        if self.args.dry_run:
            return "Nothing was written."
        if self.args.uninstall:
            return "Restart the sessions that are open."
        return "Start a goal with `goalkeeper start-goal`. In a new session, type /goalkeeper (in Codex, $goalkeeper)."
