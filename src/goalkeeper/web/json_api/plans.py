"""Todos, gates and proposals."""

from msgspec.structs import asdict

from goalkeeper.kernel.spec import GateSpec, OnReject, TodoSpec
from goalkeeper.views.ideas import IdeaView
from goalkeeper.views.status import Status
from goalkeeper.views.todos import GateView, TodoView
from goalkeeper.web.call import Call
from goalkeeper.web.json_api.fields import Given, Key, Moment, Name, Names, Priority, Seconds
from goalkeeper.web.json_api.operation import GOAL, Operations

api = Operations()
TODO, GATE, PROPOSAL = f"{GOAL}/todos/{{todo}}", f"{GOAL}/gates/{{gate}}", f"{GOAL}/proposals/{{proposal}}"


class NewTodo(Given, frozen=True):
    title: str
    id: Name = ""
    serves: Names = ()
    checks: Names = ()
    after: Names = ()
    parent: Name | None = None
    priority: Priority = 0
    scope: Names = ()
    needs: Names = ()
    host: Name | None = None


class TodoEdit(Given, frozen=True):
    priority: Priority | None = None
    after: Names | None = None
    needs: Names | None = None
    host: Name | None = None


class NewGate(Given, frozen=True):
    question: str
    id: Name = ""
    blocks: Names = ()
    context: str = ""
    options: tuple[str, ...] = ()
    deadline_s: Seconds | None = None
    on_reject: OnReject = "drop"
    approvers: Names = ()


class Answer(Given, frozen=True):
    note: str = ""
    opened_at: Moment | None = None


class Approval(Answer, frozen=True):
    option: str | None = None


class Rejection(Answer, frozen=True):
    on_reject: OnReject | None = None


class Deferral(Answer, frozen=True):
    for_s: Seconds = 86_400


class Striking(Given, frozen=True):
    requirement: str
    opened_at: Moment | None = None


class Correction(Given, frozen=True):
    requirement: str
    note: str
    opened_at: Moment | None = None


class Admission(Given, frozen=True):
    serves: Names = ()


class NewLesson(Given, frozen=True):
    text: str


@api.get(f"{GOAL}/todos", "viewer")
def list_todos(call: Call) -> list[TodoView]:
    """The todos, and how each is known to be done."""
    return call.goal().todos()


@api.post(f"{GOAL}/todos", "owner")
def add_todo(call: Call, given: NewTodo, key: Key) -> TodoView:
    """Add a todo."""
    return call.goal().add_todo(TodoSpec(**asdict(given)), key=key)


@api.post(f"{TODO}/edit", "owner")
def edit_todo(call: Call, todo: str, given: TodoEdit, key: Key) -> TodoView:
    """Change a todo's priority, order, needs or host."""
    return call.goal().edit_todo(todo, **asdict(given), key=key)


@api.post(f"{TODO}/drop", "owner")
def drop_todo(call: Call, todo: str, key: Key) -> Status:
    """Drop a todo, and those under it and after it."""
    (goal := call.goal()).drop_todo(todo, key=key)
    return goal.status()


@api.post(f"{TODO}/undo", "owner", slow=True)
def undo_todo(call: Call, todo: str, key: Key) -> dict[str, list[str]]:
    """Revert the changes of a todo that was dropped, and list those `files`."""
    return {"files": call.goal().undo_todo(todo, key=key)}


@api.get(f"{GOAL}/gates", "viewer")
def list_gates(call: Call) -> list[GateView]:
    """The questions that have not been answered."""
    return call.goal().gates()


@api.post(f"{GOAL}/gates", "owner")
def add_gate(call: Call, given: NewGate, key: Key) -> GateView:
    """Ask to be asked before some work."""
    return call.goal().add_gate(GateSpec(**asdict(given)), key=key)


@api.post(f"{GATE}/approve", "owner")
def approve_gate(call: Call, gate: str, given: Approval, key: Key) -> Status:
    """Say yes, or answer the agent's question.

    With the `opened_at` of the gate as you read it, any answer is refused if the gate has changed since.
    """
    (goal := call.goal()).answer(gate, approve=True, **asdict(given), key=key)
    return goal.status()


@api.post(f"{GATE}/reject", "owner")
def reject_gate(call: Call, gate: str, given: Rejection, key: Key) -> Status:
    """Say no."""
    (goal := call.goal()).answer(gate, approve=False, **asdict(given), key=key)
    return goal.status()


@api.post(f"{GATE}/strike", "owner")
def strike_requirement(call: Call, gate: str, given: Striking, key: Key) -> Status:
    """Take one drafted requirement out, with its tests."""
    (goal := call.goal()).strike(gate, **asdict(given), key=key)
    return goal.status()


@api.post(f"{GATE}/correct", "owner")
def correct_requirement(call: Call, gate: str, given: Correction, key: Key) -> Status:
    """Have one drafted requirement drafted again, as the note says."""
    (goal := call.goal()).correct(gate, **asdict(given), key=key)
    return goal.status()


@api.post(f"{GATE}/defer", "owner")
def defer_gate(call: Call, gate: str, given: Deferral, key: Key) -> Status:
    """Be asked again later."""
    (goal := call.goal()).defer(gate, **asdict(given), key=key)
    return goal.status()


@api.get(f"{GOAL}/proposals", "viewer")
def list_proposals(call: Call) -> list[IdeaView]:
    """The side ideas and lessons that wait for the owner."""
    return call.goal().proposals()


@api.post(f"{PROPOSAL}/admit", "owner")
def admit_proposal(call: Call, proposal: str, given: Admission, key: Key) -> Status:
    """Make an idea a todo, or let a lesson into prompts."""
    (goal := call.goal()).admit(proposal, serves=given.serves, key=key)
    return goal.status()


@api.post(f"{PROPOSAL}/dismiss", "owner")
def dismiss_proposal(call: Call, proposal: str, key: Key) -> Status:
    """Let a proposal go, or retire a lesson."""
    (goal := call.goal()).dismiss(proposal, key=key)
    return goal.status()


@api.post(f"{GOAL}/lessons", "owner")
def add_lesson(call: Call, given: NewLesson, key: Key) -> Status:
    """Add a lesson of your own to the project's prompts."""
    (goal := call.goal()).add_lesson(given.text, key=key)
    return goal.status()
