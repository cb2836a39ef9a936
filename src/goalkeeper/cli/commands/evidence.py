"""`goalkeeper check`, `evidence`, `progress` and `review-package`."""

import argparse
from collections.abc import Iterator

from goalkeeper.cli.commands.steer import Steer
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import check_line
from goalkeeper.cli.verb import Verb
from goalkeeper.kernel.evidence.events import EvidenceAttached, RequirementSupported
from goalkeeper.views.checks import CheckView
from goalkeeper.views.records import EvidenceView
from goalkeeper.views.words import line


class ListChecks(Verb):
    def execute(self) -> int:
        checks = self.goal.checks()
        self.show(checks, [text for check in checks for text in _check(check)] or ["This goal has no check."])
        return 0


class RemoveCheck(Steer):
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", help="see `goalkeeper check list`")
        parser.add_argument("--reason", required=True, metavar="TEXT", help="the review package tells of it")

    def change(self) -> None:
        self.goal.remove_check(self.args.id, self.args.reason, key=self.args.key)


class ListEvidence(Verb):
    def execute(self) -> int:
        evidence = self.goal.evidence()
        self.show(evidence, list(map(_evidence, evidence)) or ["No evidence is attached."])
        return 0


class SetAside(Steer):
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("tests", nargs="*", metavar="TEST", help="a test or a file (default: all that still fail)")

    def change(self) -> None:
        self.goal.set_aside(self.args.tests, key=self.args.key)


class AddEvidence(Verb):
    writes = True
    narrates = True
    tells_itself = (EvidenceAttached, RequirementSupported)

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "reference", help="commit:REV, file:PATH[:LINE], url:URL, ci:URL, or owner:WORDS to confirm"
        )
        subject = parser.add_mutually_exclusive_group()
        subject.add_argument("--requirement", metavar="ID", help="needed if the goal has several")
        subject.add_argument("--todo", metavar="ID", help="attach it to a todo instead")

    def execute(self) -> int:
        args = self.args
        self.goal.attach_evidence(args.reference, todo=args.todo, requirement=args.requirement, key=args.key)
        attached = [each for each in self.goal.evidence() if each.attached_by != "agent"][-1]
        self.show(attached, [_evidence(attached)])
        return 0


class ShowProgress(Verb):
    def execute(self) -> int:
        notes = self.goal.notes()
        lines: list[Line] = [[Styled(f"turn {note.turn} {note.todo}  ", "dim"), note.marked] for note in notes]
        self.show(notes, lines or ["The executor has left no note yet."])
        return 0


class ReviewPackage(Verb):
    def execute(self) -> int:
        from goalkeeper.views.package_markdown import markdown

        package = self.goal.review_package()
        self.output.show_verbatim(package, markdown(package))
        return 0


def _check(check: CheckView) -> Iterator[Line]:
    yield check_line(check, 200)
    adopted = f", adopted by {check.adopted_by}" if check.adopted_by else ""
    yield Styled(f"      {line(check.run, 200)} (written by {check.author}{adopted})", "dim")


def _evidence(evidence: EvidenceView) -> Line:
    what = line(f"{evidence.kind}:{evidence.target} {evidence.detail}", 200)
    origin = f"  sha256 {evidence.sha256[:12]}, from {evidence.attached_by}"
    return [Styled(f"{evidence.requirement or evidence.todo}  ", "bold"), what, Styled(origin, "dim")]
