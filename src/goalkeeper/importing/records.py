"""What LoopX 2.1 prints, as far as the import reads it."""

from typing import Literal

from goalkeeper.kernel.base import Value

_BREADTHS = ("action", "lane", "goal", "project", "global")


class DecisionScope(Value, frozen=True):
    kind: str
    granularity: Literal["action", "lane", "goal", "project", "global"]
    scope_key: str

    def covers(self, needed: "DecisionScope") -> bool:
        as_broad = _BREADTHS.index(self.granularity) >= _BREADTHS.index(needed.granularity)
        return as_broad and self.kind == needed.kind and self.scope_key in ("*", needed.scope_key)

    def __str__(self) -> str:
        return f"{self.kind}:{self.granularity}:{self.scope_key}"


class LoopxTodo(Value, frozen=True):
    """LoopX calls all of these todos: work, gates, reminders, blockers and monitors."""

    todo_id: str
    role: Literal["agent", "user"]
    status: Literal["open", "done", "blocked", "deferred"]
    text: str
    task_class: str | None = None
    priority: str | None = None
    note: str | None = None
    evidence: str | None = None
    reason: str | None = None
    resume_when: str | None = None
    resume_ready: bool | None = None
    unblocks_todo_id: str | None = None
    successor_todo_ids: tuple[str, ...] = ()
    superseded_by: str | None = None
    global_gate: bool | None = None
    decision_scope: DecisionScope | None = None
    required_decision_scopes: tuple[DecisionScope, ...] = ()
    required_capabilities: tuple[str, ...] = ()
    required_write_scopes: tuple[str, ...] = ()
    task_repository: str | None = None
    claimed_by: str | None = None
    excluded_agents: tuple[str, ...] = ()
    completion_validation_required: bool | None = None

    @property
    def words(self) -> str:
        return self.text.removeprefix(f"[{self.priority}]").strip() or self.text

    @property
    def is_done(self) -> bool:
        """LoopX's own `done` field is true of deferred work too."""
        return self.status == "done"

    @property
    def is_superseded(self) -> bool:
        return self.is_done and (self.superseded_by is not None or self.note == "superseded")

    @property
    def is_work(self) -> bool:
        return self.role == "agent" and self.task_class in (None, "advancement_task")

    @property
    def condition(self) -> tuple[str, str]:
        kind, _, subject = (self.resume_when or "").partition(":")
        return kind, subject


class Objective(Value, frozen=True):
    objective: str


class Acceptance(Value, frozen=True):
    goal_objective: Objective | None = None  # present once it has been revised


class Summary(Value, frozen=True):
    goal_acceptance_contract: Acceptance | None = None


class ReadModel(Value, frozen=True):
    todo_count: int = 0  # archived ones too


class Authority(Value, frozen=True):
    todo_read_model: ReadModel | None = None


class Listing(Value, frozen=True):
    todos: tuple[LoopxTodo, ...]
    state_file: str
    project: str | None = None
    agent_todos: Summary = Summary()
    authority_read: Authority = Authority()


class Lookup(Value, frozen=True):
    todo: LoopxTodo | None = None


class Coordination(Value, frozen=True):
    write_scope: tuple[str, ...] = ()


class OperatorGate(Value, frozen=True):
    decision: str | None = None
    operator_question: str | None = None


class StatusRun(Value, frozen=True):
    operator_gate: OperatorGate | None = None


class GoalEntry(Value, frozen=True):
    id: str
    display_name: str | None = None
    goal_objective: str | None = None  # on one line, cut short, and missing for a stopped goal
    activation_state: str = "active"
    registry_member: bool = True
    coordination: Coordination | None = None
    latest_status_run: StatusRun | None = None


class History(Value, frozen=True):
    goals: tuple[GoalEntry, ...]


class Mention(Value, frozen=True):
    goal_id: str | None = None
    todo_id: str | None = None
    operator_question: str | None = None


class Mentions(Value, frozen=True):
    items: tuple[Mention, ...] = ()


class Status(Value, frozen=True):
    run_history: History
    attention_queue: Mentions = Mentions()
    todo_index: Mentions = Mentions()


class LoopxGoal(Value, frozen=True):
    """One goal, put together from several answers."""

    id: str
    objective: str
    items: tuple[LoopxTodo, ...] = ()
    write_scope: tuple[str, ...] = ()
    stopped: bool = False
    questions: tuple[str, ...] = ()  # for the operator, about the whole goal
    project: str | None = None
    gaps: tuple[str, ...] = ()  # what LoopX did not give
