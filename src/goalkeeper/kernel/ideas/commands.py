"""Side ideas and lessons wait for the owner. An admitted idea is a todo, and an admitted lesson goes into prompts."""

from goalkeeper.errors import BadInput
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ideas.events import IdeaClosed, IdeaRaised, LessonAdmitted
from goalkeeper.kernel.ideas.state import TEXT_BYTES, Idea, IdeaKind
from goalkeeper.kernel.lifecycle.events import GoalReopened
from goalkeeper.kernel.spec import TodoSpec
from goalkeeper.kernel.todos.commands import AddTodo
from goalkeeper.kernel.turns.attempts import PhaseCommand
from goalkeeper.kernel.turns.events import ClaimRefused
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.validate import choices_hint, validate_text

MOST_WAITING = 50


class AddLesson(Command, frozen=True):
    role = "owner"
    text: str

    def decide(self, write: PendingWrite) -> None:
        validate_text("The lesson", self.text, TEXT_BYTES)
        lesson = Idea(_next_id(write.goal, "lesson"), "lesson", self.text.strip(), str(write.actor), None, write.now)
        write.emit(IdeaRaised(lesson))


class Admit(Command, frozen=True):
    """An idea opens a complete goal again. A lesson is for the goals to come, and leaves it as it is."""

    role = "owner"
    idea: str
    serves: tuple[str, ...] = ()

    def decide(self, write: PendingWrite) -> None:
        idea = _known(write.goal, self.idea)
        if idea.kind == "lesson":
            write.emit(LessonAdmitted(idea.id, write.now))
        else:
            if write.goal.lifecycle == "complete":
                write.emit(GoalReopened())
            AddTodo(TodoSpec("" if idea.id in write.goal.todos else idea.id, idea.text, self.serves)).decide(write)
            write.emit(IdeaClosed(idea.id, "admitted"))


class Dismiss(Command, frozen=True):
    role = "owner"
    idea: str

    def decide(self, write: PendingWrite) -> None:
        idea = _known(write.goal, self.idea)
        write.emit(IdeaClosed(idea.id, "retired" if idea.admitted_at else "dismissed"))


class Propose(PhaseCommand, frozen=True):
    """Offered during a turn, through a tool."""

    role = None
    kind: IdeaKind
    text: str

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        ideas, lessons = ((), (self.text,)) if self.kind == "lesson" else ((self.text,), ())
        keep_ideas(write, turn, Result("progress", proposals=ideas, lessons=lessons))
        for event in write.events:
            if isinstance(event, ClaimRefused):  # the agent is still there to hear it, so it need not go on record
                raise BadInput("bad_proposal", event.reason, "Nothing was written.")


def keep_ideas(write: PendingWrite, turn: Turn, result: Result) -> None:
    goal = write.goal
    offered: dict[IdeaKind, tuple[str, ...]] = {"idea": result.proposals, "lesson": result.lessons}
    for kind, text in ((kind, " ".join(text.split())) for kind, texts in offered.items() for text in texts):
        try:
            validate_text(f"A {kind}" if kind == "lesson" else "A proposal", text, TEXT_BYTES)
            if sum(idea.admitted_at is None for idea in goal.inbox.ideas.values()) >= MOST_WAITING:
                raise BadInput("too_large", f"{MOST_WAITING} proposals already wait for the owner.", "It was not kept.")
        except BadInput as refusal:
            write.emit(ClaimRefused(turn.number, refusal.message))
            continue
        if all(idea.text.casefold() != text.casefold() for idea in goal.inbox.ideas.values()):
            write.emit(IdeaRaised(Idea(_next_id(goal, kind), kind, text, f"agent:{turn.attempt.by}", turn.number)))


def _next_id(goal: Goal, kind: IdeaKind) -> str:
    return f"{kind}-{goal.inbox.ideas_raised + 1}"


def _known(goal: Goal, name: str) -> Idea:
    if name not in goal.inbox.ideas:
        raise BadInput(
            "unknown_id", f"Goal {goal.id!r} has no {name!r}.", choices_hint(name, goal.inbox.ideas, "proposals")
        )
    return goal.inbox.ideas[name]
