"""`goalkeeper goal show | revise | revert | log | diff`, and `todo undo`."""

import argparse
from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

import goalkeeper
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import headline
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.goalfile import units
from goalkeeper.goalfile.plans.naming import is_a_goal_file
from goalkeeper.goalfile.reader import read_revision
from goalkeeper.goalfile.writer import goal_file
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.versions.revision import Change, changes
from goalkeeper.kernel.words import listed
from goalkeeper.views.versions import RevisionView, VersionView
from goalkeeper.views.words import counted, line, moment, visible

TODOS_SHOWN = 50
_FATE_STYLES = {"stale": "yellow", "orphaned": "red", "affected": "", "new": "green"}
_SIGN_STYLES = {"- ": "red", "+ ": "green"}


class Show(Verb):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("version", type=int, nargs="?", help="default: the latest")

    def execute(self) -> int:
        number = len(self.goal.versions()) if self.args.version is None else self.args.version
        text = goal_file(self.goal.spec(number), number)
        self.output.show_verbatim({"version": number, "file": text}, text)
        return 0


class Revising(Verb):
    writes = True
    narrates = True
    tells_itself = (Event,)

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--reason", required=True, metavar="TEXT", help="for the log, and for the agent")
        parser.add_argument("--dry-run", action="store_true", help="show what would become of each todo")

    def revised(self) -> RevisionView:
        raise NotImplementedError

    def execute(self) -> int:
        running = self.goal.status().working
        revision = self.revised()
        self.show(revision, self._lines(revision, running))
        return 0

    def _lines(self, revision: RevisionView, running: Container[str]) -> Iterator[Line]:
        yield Styled(f"Version {revision.version}{' would be' * revision.dry_run}:", "bold")
        yield from _diff(revision.changes)
        touched = [todo for todo in revision.todos if todo.fate != "valid"]
        if revision.todos:
            yield f"\n{counted(len(revision.todos) - len(touched), 'todo')} still valid."
        for todo in touched[:TODOS_SHOWN]:
            told = f": {todo.reason}; {todo.then}" if todo.reason else ""
            yield [Styled(f"{todo.fate:<9}", _FATE_STYLES[todo.fate]), todo.id, told]
            if todo.files:
                commits = f", in the commits {listed([c[:10] for c in todo.commits], 10)}" if todo.commits else ""
                yield f"         It changed {listed(todo.files)}{commits}."
            if todo.fate == "orphaned" and (todo.files or todo.id in running):
                yield f"         To revert its work: goalkeeper todo undo {todo.id}"
        if len(touched) > TODOS_SHOWN:
            yield f"{len(touched) - TODOS_SHOWN:,} more are in --json."
        yield from (f"Lapses: {what}." for what in revision.lapsed)
        yield from (f"Asks {question}" for question in revision.gates)
        yield from (Styled(warning, "yellow") for warning in revision.warnings)
        if revision.dry_run:
            yield "\nNothing was changed."
            return
        status = self.goal.status()
        yield ["\n", *headline(status)]
        yield line(status.reason, 300)
        yield from (Styled(f"  {command}", "bold") for command in status.next)


class Revise(Revising):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--file", type=Path, required=True, help="the whole goal as it is to be, or its plan")
        parser.add_argument(
            "--base", type=parsed_by(units.count), metavar="N", help="the version that it was made from"
        )
        super().arguments(parser)

    @cached_property
    def _file(self) -> tuple[GoalSpec, int | None]:
        if is_a_goal_file(self.args.file):
            return read_revision(self.args.file)
        return goalkeeper.read_plan(self.args.file), None

    def execute(self) -> int:
        if self.args.goal_id is None and self._file[0].id in [goal.id for goal in self.project.goals()]:
            self.args.goal_id = self._file[0].id
        return super().execute()

    def revised(self) -> RevisionView:
        args, (spec, base) = self.args, self._file
        if spec.plan:
            return self.goal.revise_plan(spec, args.reason, dry_run=args.dry_run, key=args.key)
        return self.goal.revise(spec, args.reason, base=args.base or base, dry_run=args.dry_run, key=args.key)


class Revert(Revising):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("version", type=int, help="see `goalkeeper goal log`")
        super().arguments(parser)

    def revised(self) -> RevisionView:
        args = self.args
        return self.goal.revert(args.version, args.reason, dry_run=args.dry_run, key=args.key)


class Log(Verb):
    def execute(self) -> int:
        versions = self.goal.versions()
        self.show(versions, (text for version in reversed(versions) for text in _entry(version)))
        return 0


class Diff(Verb):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("old", type=int, nargs="?", help="default: the one before the latest")
        parser.add_argument("new", type=int, nargs="?", help="default: the latest")

    def execute(self) -> int:
        versions = self.goal.versions()
        new = len(versions) if self.args.new is None else self.args.new
        old = max(new - 1, 1) if self.args.old is None else self.args.old
        found = changes(self.goal.spec(old), self.goal.spec(new))
        found = versions[new - 1].changes if old == new - 1 else found  # which knows of files that were pinned again
        lines = (
            [Styled(f"From version {old} to {new}:", "bold"), *_diff(found)] if found else ["There is no difference."]
        )
        self.show({"from": old, "to": new, "changes": found}, lines)
        return 0


class UndoTodo(Verb):
    writes = True
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", help="a todo that was dropped")

    def execute(self) -> int:
        files = self.goal.undo_todo(self.args.id, key=self.args.key)
        status = self.goal.status()
        told = f"Reverted {listed(files, 12)}." if files else "None of its changes is left."
        self.show({"files": files}, [told, headline(status), *(f"  {command}" for command in status.next)])
        return 0


def _diff(found: Iterable[Change]) -> Iterator[Line]:
    return (Styled(visible(text), _SIGN_STYLES.get(text[:2], "")) for change in found for text in change.lines())


def _entry(version: VersionView) -> Iterator[Line]:
    approved = f", approved by {version.approved_by}" if version.approved_by else ""
    when = moment(datetime.fromisoformat(version.at))
    yield [Styled(f"version {version.version}", "bold"), f"  {version.author}{approved}  ", Styled(when, "dim")]
    yield f"  {line(version.reason, 300) or 'The goal was started.'}"
    if version.changes:
        yield Styled(f"  {listed([change.lines()[0] for change in version.changes], 6)}", "dim")
