"""An agent's tools, wherever it runs. Each only reads, or writes a claim under the turn's lease."""

from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.evidence.events import ProgressNoted
from goalkeeper.kernel.evidence.records import NoteProgress
from goalkeeper.kernel.ideas.commands import Propose
from goalkeeper.kernel.turns.attempts import LeasedCommand, turn_held_with
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.validate import resolve
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.prompts import prompt
from goalkeeper.runner.results.notes import NOTES_PER_TURN
from goalkeeper.runner.tools import calls, texts, trial
from goalkeeper.runner.workspaces import Workspaces
from goalkeeper.whole_files import write_whole


class Toolbox:
    """It serves one call, in the thread that opened its journal's store."""

    def __init__(
        self,
        journal: Journal,
        workspaces: Workspaces,
        lease: str | None,
        result_file: Path | None,
        stopped: Callable[[], bool],
    ) -> None:
        """`result_file` is where whoever ends the turn looks. `stopped` is asked while a check runs."""
        self._journal = journal
        self._workspaces = workspaces
        self._lease = lease or ""
        self._result_file = result_file
        self._stopped = stopped
        self._redact = workspaces.redact
        self._goal = journal.goal
        turn = turn_held_with(self._goal, self._lease)
        self.turn = turn if turn and turn.lease and turn.lease.expires_at > journal.clock.now() else None

    def answer(self, request: Mapping[str, object]) -> str:
        match calls.parse(request):
            case calls.ShowGoal(id=name) if name in (None, self._goal.id):
                return self._brief()
            case calls.ShowStatus():
                return "\n".join(texts.status(self._goal, self.turn, self._journal.clock.now()))
            case calls.ListTodos(all=closed_too, offset=offset):
                return "\n".join(texts.todos(self._goal, closed_too=closed_too, offset=offset))
            case calls.Note(text):
                return self._note(text)
            case calls.RunChecks(names):
                return self._run_checks(names)
            case calls.Offer(text, kind):
                self._write(Propose(self._lease, kind, self._redact(text)))
                return "It waits for the owner. Do not act on it."
            case Result() as result if self._result_file:
                return self._leave(result, self._result_file)
            case _:
                problem = f"Goalkeeper holds the claim for this session, in goal {self._goal.id}."
                raise Refused("no_authority", problem, "Work on the todo that `goal` names, then call `report`.")

    def held_turn(self) -> Turn:
        if self.turn:
            return self.turn
        if self._result_file:
            raise Refused("lease_lost", "The turn that this belonged to is over.", "Nothing was written.")
        problem = "Your claim has expired or ended." if self._lease else "You hold no todo."
        raise Refused("lease_lost", problem, "Nothing was written. Call `claim` first.")

    def _brief(self) -> str:
        if self.turn is None:
            return "\n".join([*prompt.the_goal(self._goal), "You hold no todo."])
        todo, journal = self._goal.todos[self.turn.todo], self._journal
        if self.turn.attempt.goal_version == self._goal.version:
            return journal.store.get_text(self.turn.attempt.prompt)  # the owner's notes are in no later one
        return prompt.build(self._goal, todo, None, journal.store, journal.ref.project)

    def _note(self, text: str) -> str:
        events = self._journal.store.events(self._journal.ref, turn=self.held_turn().number, only=(ProgressNoted,))
        noted = [note for event in events if isinstance(event, ProgressNoted) for note in event.notes]
        if len(noted) >= NOTES_PER_TURN:
            raise BadInput("too_large", f"A turn keeps {NOTES_PER_TURN:,} notes.", "Put the rest in your summary.")
        if (note := self._redact(text.strip())) not in noted:
            self._write(NoteProgress(self._lease, (note,)))
        return "Noted."

    def _run_checks(self, names: tuple[str, ...]) -> str:
        goal, store = self._goal, self._journal.store
        resolve("The call", "check", names, [check.id for check in goal.spec.checks])
        if not (checks := [check for check in goal.spec.checks if check.id in names or not names]):
            return "This goal has no checks."
        # Running a hidden one on demand would let an agent find out what it holds, a bit at a time.
        visible, found = [check for check in checks if not check.hidden], trial.AdviceRun([])
        if visible:
            found = trial.try_checks(store, self._workspaces, goal, self.turn, visible, self._stopped)
        work = goal.lanes[self.turn.lane if self.turn else TRUNK]
        return "\n".join(texts.tried(checks, found, work, store.get_text))

    def _leave(self, result: Result, file: Path) -> str:
        calls.vet(result, self._goal, self.held_turn())
        try:  # by renaming, since the agent may have left a link there
            write_whole(file, msgspec.json.encode(result), durable=False)
        except OSError as error:
            raise StoreError("disk_failed", f"{file} cannot be written: {error.strerror}.", "Mend that.") from None
        if result.outcome == "ask":
            return "The owner is asked when you stop, so stop now. A later turn brings the answer."
        return "It is handed in when you stop, and the checks then decide. A later report replaces it."

    def _write(self, command: LeasedCommand) -> None:
        lease = self.held_turn().lease
        self._journal.write_as(Actor("agent", lease.holder if lease else ""), command)
