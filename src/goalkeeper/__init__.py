"""Goalkeeper keeps a goal outside the agent and lets only evidence close it.

The names in `__all__` are the public API. They load on first use, because the command starts here too.
"""

TYPE_CHECKING = False  # `typing` takes as long to import as Python takes to start
if TYPE_CHECKING:
    from goalkeeper.api.custom_runner import CustomRunner as CustomRunner
    from goalkeeper.api.goal import GoalHandle as GoalHandle
    from goalkeeper.api.project import Project as Project
    from goalkeeper.errors import GoalkeeperError as GoalkeeperError
    from goalkeeper.goalfile.plans.reading import read_plan as read_plan
    from goalkeeper.goalfile.reader import read_goal_file as read_goal_file
    from goalkeeper.kernel.acceptance.metric import Metric as Metric
    from goalkeeper.kernel.budget.usage import Usage as Usage
    from goalkeeper.kernel.drift.state import DriftLimits as DriftLimits
    from goalkeeper.kernel.plans.state import Placement as Placement
    from goalkeeper.kernel.plans.state import PlanItem as PlanItem
    from goalkeeper.kernel.plans.state import PlanSpec as PlanSpec
    from goalkeeper.kernel.spec import Action as Action
    from goalkeeper.kernel.spec import Budget as Budget
    from goalkeeper.kernel.spec import CapabilitySpec as CapabilitySpec
    from goalkeeper.kernel.spec import CheckSpec as CheckSpec
    from goalkeeper.kernel.spec import GateSpec as GateSpec
    from goalkeeper.kernel.spec import GoalSpec as GoalSpec
    from goalkeeper.kernel.spec import HostSpec as HostSpec
    from goalkeeper.kernel.spec import MonitorSpec as MonitorSpec
    from goalkeeper.kernel.spec import Quota as Quota
    from goalkeeper.kernel.spec import Race as Race
    from goalkeeper.kernel.spec import Requirement as Requirement
    from goalkeeper.kernel.spec import RoleSpec as RoleSpec
    from goalkeeper.kernel.spec import Schedule as Schedule
    from goalkeeper.kernel.spec import SessionRule as SessionRule
    from goalkeeper.kernel.spec import Thresholds as Thresholds
    from goalkeeper.kernel.spec import TodoSpec as TodoSpec
    from goalkeeper.kernel.turns.result import Claims as Claims
    from goalkeeper.kernel.turns.result import Explanation as Explanation
    from goalkeeper.kernel.turns.result import PlanDelta as PlanDelta
    from goalkeeper.kernel.turns.result import PlannedTodo as PlannedTodo
    from goalkeeper.kernel.turns.result import ProposedCheck as ProposedCheck
    from goalkeeper.kernel.turns.result import ProposedRequirement as ProposedRequirement
    from goalkeeper.kernel.turns.result import Result as Result
    from goalkeeper.runner.settings import Settings as Settings
    from goalkeeper.views.status import Status as Status

_MODULES = {
    "Action": "kernel.spec",
    "Budget": "kernel.spec",
    "CapabilitySpec": "kernel.spec",
    "CheckSpec": "kernel.spec",
    "CustomRunner": "api.custom_runner",
    "DriftLimits": "kernel.drift.state",
    "Claims": "kernel.turns.result",
    "Explanation": "kernel.turns.result",
    "GateSpec": "kernel.spec",
    "GoalHandle": "api.goal",
    "GoalSpec": "kernel.spec",
    "GoalkeeperError": "errors",
    "HostSpec": "kernel.spec",
    "Metric": "kernel.acceptance.metric",
    "MonitorSpec": "kernel.spec",
    "Placement": "kernel.plans.state",
    "PlanDelta": "kernel.turns.result",
    "PlanItem": "kernel.plans.state",
    "PlanSpec": "kernel.plans.state",
    "PlannedTodo": "kernel.turns.result",
    "Project": "api.project",
    "ProposedCheck": "kernel.turns.result",
    "ProposedRequirement": "kernel.turns.result",
    "Quota": "kernel.spec",
    "Race": "kernel.spec",
    "Requirement": "kernel.spec",
    "Result": "kernel.turns.result",
    "RoleSpec": "kernel.spec",
    "Schedule": "kernel.spec",
    "SessionRule": "kernel.spec",
    "Settings": "runner.settings",
    "Status": "views.status",
    "Thresholds": "kernel.spec",
    "TodoSpec": "kernel.spec",
    "Usage": "kernel.budget.usage",
    "read_goal_file": "goalfile.reader",
    "read_plan": "goalfile.plans.reading",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _MODULES:
        raise AttributeError(f"module 'goalkeeper' has no attribute {name!r}")
    return getattr(import_module(f"goalkeeper.{_MODULES[name]}"), name)
