"""Events of todos, gates, monitors and lanes, in plain words."""

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates import events as gates
from goalkeeper.kernel.lanes import events as lanes
from goalkeeper.kernel.plans import events as plans
from goalkeeper.kernel.team import events as team
from goalkeeper.kernel.todos import events as todos
from goalkeeper.kernel.words import listed
from goalkeeper.views.words import assured, counted, line, moment

_ANSWERERS = {"owner": "", "probe": " by the outside system", "deadline": " at its deadline"}
_STOPS = {"met": "saw what it waited for", "overdue": "reached its deadline"}


def of_plan(event: Event) -> list[str]:
    return _of_todo(event) or _of_gate(event) or _of_monitor(event) or _of_lane(event)


def _of_todo(event: Event) -> list[str]:
    match event:
        case todos.TodosAdded(todos=added) if [todo.id for todo in added] != ["goal"] and added[0].origin != "role":
            return [f"Added {counted(len(added), 'todo')}: {listed([todo.id for todo in added], 6)}"]
        case todos.TodoClosed() if event.todo != "goal":
            return [f"Todo {event.todo} is done: {assured(event.assurance)}"]
        case todos.TodoDropped() | todos.TodoReopened() if event.reason:
            return [f"Todo {event.todo} was {event.type.removeprefix('todo_')}: {event.reason}."]
        case plans.ItemsPlaced() if left := sum(len(each.items) for each in event.placements if each.left):
            return [f"The planner leaves {counted(left, 'item')} of the plan to you."]
        case plans.PlanTicked():
            return [f"Ticked in the plan: {counted(event.count, 'item')}."]
        case todos.ActionIntended():
            return [f"The action of {event.todo} begins, on tree {event.tree[:10]}."]
        case todos.ActionRan():
            return [f"The action of {event.todo} exited {event.exit_code}.", *line(event.tail, 200).splitlines()]
        case todos.ActionReadBack(seen=False) if not event.act.may_repeat:
            return [f"The readback of {event.todo} does not see the effect yet."]
    return []


def _of_gate(event: Event) -> list[str]:
    match event:
        case gates.GateOpened(gate=gate):
            return [f"Gate {gate.id} opened: {line(gate.question, 300)}"]
        case gates.GateLapsed():
            return [f"Gate {event.gate} will be asked again: {event.reason}."]
        case gates.GateDeferred():
            return [f"Gate {event.gate} was deferred until {moment(event.until)}."]
        case gates.GateAnswered():
            said = line(" ".join(filter(None, [event.choice, event.note])))
            verb = f"{'approved' if event.approved else 'rejected'}{_ANSWERERS[event.by]}"
            return [f"Gate {event.gate} was {verb}: {said}" if said else f"Gate {event.gate} was {verb}."]
        case gates.NoteSent():
            return [f"A note for the agent: {line(event.text)}"]
    return []


def _of_monitor(event: Event) -> list[str]:
    match event:
        case gates.MonitorStarted():
            until = f", until {moment(event.expires_at)} at the latest" if event.expires_at else ""
            return [f"Monitor {event.monitor} is watching{until}."]
        case gates.MonitorGivenDeadline():
            return [f"Monitor {event.monitor} keeps seeing the same, so it now ends at {moment(event.expires_at)}."]
        case gates.MonitorStopped() if event.state in _STOPS:
            return [f"Monitor {event.monitor} {_STOPS[event.state]}."]
    return []


def _of_lane(event: Event) -> list[str]:
    match event:
        case lanes.MovedToWorktrees():
            return [f"Agents work in worktrees, and their work lands on {event.branch}. Your checkout is left alone."]
        case team.GoalShared():
            return ["The team's workers run it from here on."]
        case team.WorkerAsked(request=request):
            what = {"verify": "run the checks", "rollback": f"roll back to turn {request.to_turn}"}
            return [f"A worker is asked to {what.get(request.kind, f'undo {request.todo}')}."]
        case team.WorkerAnswered(refusal=(_, message, _)):
            return [f"The worker could not: {message}"]
        case lanes.LaneSentBack():
            return [f"The work on {event.lane} goes back to its lane: {event.merge.problem}."]
        case lanes.LaneLanded():
            commit = (event.checkpoint.head or "")[:10]
            return [f"The work on {event.lane} breaks nothing when merged, and landed as {commit}."]
    return []
