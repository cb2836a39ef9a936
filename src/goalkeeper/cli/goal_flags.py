"""The flags that describe a goal, shared by `run`, `start-goal` and the ready-made goals."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

import goalkeeper
from goalkeeper.api.operation import parameters_of
from goalkeeper.api.steering import budget_of
from goalkeeper.cli.binding import add_parameters
from goalkeeper.cli.verb import parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.goalfile.keys import WALL_MODES, WAYS_TO_JUDGE
from goalkeeper.goalfile.plans.naming import is_a_goal_file
from goalkeeper.goalfile.reader import read_goal_file
from goalkeeper.goalfile.table import one_of
from goalkeeper.hosts import registry
from goalkeeper.kernel.spec import CheckSpec, GoalSpec, HostSpec, RoleSpec
from goalkeeper.kernel.validate import MAX_RACE
from goalkeeper.runner.settings import Settings

if TYPE_CHECKING:
    from goalkeeper.verify.finding.folder import Folder


def add_goal_flags(parser: argparse.ArgumentParser) -> None:
    checks = parser.add_argument_group("what counts as done")
    given = checks.add_mutually_exclusive_group()
    given.add_argument(
        "--check",
        action="append",
        default=[],
        metavar="CMD",
        help="must exit 0; may be repeated (default: the project's test command)",
    )
    given.add_argument("--no-check", action="store_true", help="do not look for the project's test command")
    checks.add_argument(
        "--protect", action="append", metavar="GLOB", help="files to pin (default: the tests and their settings)"
    )
    checks.add_argument(
        "--judged-by",
        type=parsed_by(one_of(WAYS_TO_JUDGE)),
        metavar="WAY",
        help="checks, draft, model, inspector or agent",
    )
    drafting = checks.add_mutually_exclusive_group()
    drafting.add_argument("--drafter", type=_role, metavar="HOST[:MODEL]", help="writes the acceptance tests first")
    drafting.add_argument("--no-draft", action="store_true", help="have no acceptance tests drafted")
    checks.add_argument("--confirm", action="store_true", help="begin the work only once you approve the draft")
    roles = parser.add_argument_group("other agents, which only read")
    roles.add_argument("--planner", type=_role, metavar="HOST[:MODEL]", help="turns the objective into todos")
    roles.add_argument("--reviewer", type=_role, metavar="HOST[:MODEL]", help="must approve each todo")
    roles.add_argument("--judge", type=_role, metavar="HOST[:MODEL]", help="implies --judged-by model")
    add_host_flags(parser)


def add_pr_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pr", action="store_true", help="finish as a pull request on GitHub or GitLab")


def add_host_flags(parser: argparse.ArgumentParser) -> None:
    """Adds the flags for the host, its wall and the limits."""
    host = parser.add_argument_group("who does the work")
    hosts = ", ".join(registry.NAMES)
    host.add_argument("--host", metavar="NAME", help=f"one of {hosts} (default: the first that is installed)")
    host.add_argument("--command", metavar="CMD", help="the agent's program, for the hosts shell and acp")
    host.add_argument("--model", metavar="NAME", help="default: the host's own")
    host.add_argument("--turn-timeout", type=parsed_by(units.duration_s), metavar="TIME", help="default: 60m")
    host.add_argument("--wall", type=parsed_by(one_of(WALL_MODES)), metavar="MODE", help="auto, required or off")
    host.add_argument(
        "--worktree", action="store_true", help="work beside your checkout, on the branch goalkeeper/GOAL"
    )
    host.add_argument("--agents", type=parsed_by(units.count), metavar="N", help="at once, each in a worktree")
    host.add_argument(
        "--race", type=parsed_by(_attempts), metavar="N", help="attempts at each todo at once; the checks choose"
    )
    host.add_argument(
        "--escalate",
        action="append",
        default=[],
        metavar="HOST[:MODEL]",
        help="takes over a todo that stalls; may be repeated",
    )
    wall = parser.add_argument_group("opening the wall (each may be repeated)")
    wall.add_argument("--allow", action="append", default=[], metavar="HOST", help="or HOST:PORT; `open` allows all")
    wall.add_argument("--env", action="append", default=[], metavar="NAME", help="a secret variable to pass on")
    wall.add_argument("--readable", action="append", default=[], metavar="PATH", help="hidden credentials to show")
    budget = parser.add_argument_group("limits for the whole goal (with none: 30 turns, or 4 for each of your todos)")
    add_parameters(budget, parameters_of(budget_of))


def settings_from(args: argparse.Namespace) -> Settings:
    budget = budget_of(turns=args.turns, tokens=args.tokens, usd=args.usd, time_s=args.time_s)
    agents = args.agents or (1 if args.worktree else None)
    settings = Settings(args.host, args.command, args.model, args.turn_timeout, args.wall, budget, agents)
    settings = replace(settings, pr=getattr(args, "pr", False), race=args.race, escalate=tuple(args.escalate))
    return replace(settings, network=tuple(args.allow), env=tuple(args.env), readable=tuple(args.readable))


def checks_from(args: argparse.Namespace, folder: "Folder") -> tuple[CheckSpec, ...]:
    """The commands and the patterns are meant from the folder in which they were typed."""
    if args.protect and args.no_check:
        raise BadInput("usage", "--protect says what to pin for a check, and there is none.", "Add --check CMD.")
    protect = tuple(map(folder.pattern, args.protect)) if args.protect else None
    if not args.check:
        return () if args.no_check else (CheckSpec("check", "", protect, found=True),)
    ids = ["check"] if len(args.check) == 1 else [f"check-{number + 1}" for number in range(len(args.check))]
    commands = (folder.command(command) if command.strip() else command for command in args.check)
    return tuple(CheckSpec(name, command, protect) for name, command in zip(ids, commands, strict=True))


def spec_from(objective: str, args: argparse.Namespace, folder: "Folder") -> GoalSpec:
    return GoalSpec(
        objective,
        args.goal_id,
        checks=checks_from(args, folder),
        judged_by=args.judged_by or ("model" if args.judge else "checks"),
        planner=args.planner,
        reviewer=args.reviewer,
        judge=args.judge or RoleSpec(),
        drafter=args.drafter,
        draft=not args.no_draft,
        confirm=args.confirm,
    )


def spec_in(path: Path, args: argparse.Namespace, folder: "Folder") -> GoalSpec:
    """Reads a goal file, which has its own checks and roles, or a plan, which takes them from the flags."""
    if is_a_goal_file(path):
        refuse_check_flags(args, "with a goal file", "Put it in the goal file.")
        spec = read_goal_file(path)
        return replace(spec, id=args.goal_id or spec.id)
    read = goalkeeper.read_plan(path)
    return replace(spec_from(read.objective, args, folder), todos=read.todos, plan=read.plan)


def refuse_check_flags(args: argparse.Namespace, because: str, hint: str) -> None:
    of_roles = ("judged_by", "planner", "reviewer", "judge", "drafter", "no_draft", "confirm")
    for name in ("check", "no_check", "protect", *of_roles):
        if getattr(args, name):
            raise BadInput("usage", f"--{name.replace('_', '-')} cannot be used {because}.", hint)


def _role(text: str) -> RoleSpec:
    host = HostSpec().named(text)
    return RoleSpec(host.name or None, host.model)


def _attempts(value: object) -> int:
    with suppress(ValueError):
        if (attempts := int(str(value))) > 0:
            return attempts
    raise ValueError(f"a whole number from 1 to {MAX_RACE}")
