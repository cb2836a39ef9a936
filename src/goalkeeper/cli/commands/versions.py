"""`goalkeeper goal show`, `log`, `diff`, `revise`, `revert` and `reopen`."""

import argparse
from collections.abc import Callable, Container, Iterable, Iterator
from datetime import datetime
from pathlib import Path

import goalkeeper
from goalkeeper.api.versions import GoalFile, Versions
from goalkeeper.cli.binding import Bound, add_parameters, binds, command_for
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import headline
from goalkeeper.cli.verb import Verb
from goalkeeper.goalfile.plans.naming import is_a_goal_file
from goalkeeper.goalfile.reader import read_revision
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.versions.revision import Change
from goalkeeper.kernel.words import listed
from goalkeeper.views.status import Status
from goalkeeper.views.versions import RevisionView, VersionView
from goalkeeper.views.words import counted, line, moment, visible

TODOS_SHOWN = 50
_FATE_STYLES = {"stale": "yellow", "orphaned": "red", "affected": "", "new": "green"}
_SIGN_STYLES = {"- ": "red", "+ ": "green"}


@binds(Versions.as_file)
def show(cli: Bound, found: GoalFile) -> None:
    cli.output.show_verbatim(found, found.file)


@binds(Versions.versions)
def log(cli: Bound, versions: list[VersionView]) -> None:
    cli.show(versions, (text for version in reversed(versions) for text in _entry(version)))


class CompareVersions(Verb):
    """Show what differs between two versions."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("old", type=int, nargs="?", help="default: the one before the latest")
        parser.add_argument("new", type=int, nargs="?", help="default: the latest")

    def execute(self) -> int:
        goal = Versions(self.session, self.ref)
        new = len(goal.versions()) if self.args.new is None else self.args.new
        old = max(new - 1, 1) if self.args.old is None else self.args.old
        found = goal.compare(old, new)
        title = Styled(f"From version {old} to {new}:", "bold") if found else "There is no difference."
        self.show({"from": old, "to": new, "changes": found}, [title, *_diff(found)])
        return 0


class _Revising(Bound):
    tells_itself = (Event,)

    def execute(self) -> int:
        running = self.status().working  # asked first, since the revision may end those turns
        revision = self.perform()
        self.show(revision, _revision_lines(revision, running, self.status))
        return 0


class _RevisingFromAFile(_Revising):
    """Where the operation takes a goal file's text, the command takes the path of a goal file or of a plan."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--file", type=Path, required=True, help="the whole goal as it is to be, or its plan")
        add_parameters(parser, cls.operation.request[1:])

    def execute(self) -> int:
        path = self.args.file
        self._spec, self._base = read_revision(path) if is_a_goal_file(path) else (goalkeeper.read_plan(path), None)
        if self.args.goal_id is None and self._spec.id in [ref.goal for ref in self.session.refs()]:
            self.args.goal_id = self._spec.id
        return super().execute()

    def perform(self) -> RevisionView:
        args, goal = self.args, Versions(self.session, self.ref)
        if self._spec.plan:
            return goal.revise_plan(self._spec, args.reason, dry_run=args.dry_run, key=args.key)
        return goal.revise(self._spec, args.reason, base=args.base or self._base, dry_run=args.dry_run, key=args.key)


revise = command_for(Versions.revise_from_text, _RevisingFromAFile)
revert = command_for(Versions.revert, _Revising)
reopen = command_for(Versions.reopen, _Revising)


def _revision_lines(
    revision: RevisionView, running: Container[str], status_now: Callable[[], Status]
) -> Iterator[Line]:
    yield Styled(f"Version {revision.version}{' would be' * revision.dry_run}:", "bold")
    yield from _diff(revision.changes)
    touched = [todo for todo in revision.todos if todo.fate != "valid"]
    if revision.todos:
        yield f"\n{counted(len(revision.todos) - len(touched), 'todo')} still valid."
    if any(todo.fate == "stale" for todo in touched):
        yield Styled("A stale todo was finished, and is checked again because the change touches it.", "dim")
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
    status = status_now()
    yield ["\n", *headline(status)]
    yield line(status.reason, 300)
    yield from (Styled(f"  {command}", "bold") for command in status.next)


def _diff(found: Iterable[Change]) -> Iterator[Line]:
    return (Styled(visible(text), _SIGN_STYLES.get(text[:2], "")) for change in found for text in change.lines())


def _entry(version: VersionView) -> Iterator[Line]:
    approved = f", approved by {version.approved_by}" if version.approved_by else ""
    when = moment(datetime.fromisoformat(version.at))
    yield [Styled(f"version {version.version}", "bold"), f"  {version.author}{approved}  ", Styled(when, "dim")]
    yield f"  {line(version.reason, 300) or 'The goal was started.'}"
    if version.changes:
        yield Styled(f"  {listed([change.lines()[0] for change in version.changes], 6)}", "dim")
