"""Starting a goal: the first checkpoint, the pins, and the first run of each check."""

from collections.abc import Callable

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.lifecycle.commands import StartGoal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec, RoleSpec
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import LaneState
from goalkeeper.runner.declaring import found_check, openings
from goalkeeper.runner.declaring.live_runs import LiveRuns
from goalkeeper.runner.files import ignored
from goalkeeper.runner.files.changes import content_digest, owners_work
from goalkeeper.runner.observer import Observer
from goalkeeper.runner.readiness import drafts_by_default
from goalkeeper.runner.workspaces import Workspace
from goalkeeper.sandbox import offline
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.store.store import Store
from goalkeeper.verify import baseline, hidden
from goalkeeper.verify.command import has_network
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.verify.missing_command import require_runnable
from goalkeeper.verify.pinning import GitTree
from goalkeeper.verify.pins.scripts import missing_scripts
from goalkeeper.workspace.checkpoints import Checkpoints


def try_checks(
    spec: GoalSpec, start: Folder, confinement: Confinement, level: WallLevel, observer: Observer
) -> tuple[GoalSpec, LiveRuns]:
    """Run each check in the live tree. It needs no store, so a check that cannot run is refused with none changed."""
    for check in spec.checks:
        hidden.find(check, confinement)
    _warn_of_network(spec, level, observer)
    spec = openings.with_registry_tokens(spec, confinement, observer)
    live = LiveRuns(start, openings.wide_open(confinement), level, reporting_to(observer, "trying"))
    checks = {check.id: check for check in spec.checks}
    for check in spec.checks:
        if check.is_sought:
            if found := found_check.choose(spec, check, start, live.first, observer):
                checks[check.id] = found[0]
        elif baseline.runs_live(check):
            require_runnable(spec, check, live.first(check))
    return replace(spec, checks=tuple(check for check in checks.values() if not check.is_sought)), live


def declare(
    goal: str,
    spec: GoalSpec,
    live: LiveRuns,
    workspace: Workspace,
    store: Store,
    level: WallLevel,
    observer: Observer,
) -> StartGoal:
    lent = workspace.checkpoints.ignored_now()
    start = workspace.checkpoints.take()
    require_scripts(spec, workspace.checkpoints, start.tree)
    learner = openings.learner_of(workspace.confinement, spec, level)
    verifier = workspace._replace(confinement=learner).verifier(store, level, reporting_to(observer, "checking"))
    checks = {c.id: baseline.declare(verifier, spec, c, start.tree, lent, live.beside) for c in spec.checks}
    for check in spec.checks:
        if (run := live.whole.get(check.run)) and checks[check.id].difference:
            bounded = replace(check, timeout_s=check.timeout_s or spec.host.turn_timeout_s)
            openings.require_passable(bounded, run, learner, level, reporting_to(observer, "trying the wall with"))
    spec = openings.with_what_was_reached(spec, learner, observer)
    if drafts_by_default(spec, checks):
        spec = replace(spec, drafter=RoleSpec())
    if spec.drafter:
        checks = {name: check.with_red_tests_aside() for name, check in checks.items()}
    seen = (content_digest(workspace.checkpoints, spec, start.tree, start.tree),)
    work = LaneState(
        start,
        start,
        workspace.place.worktree,
        tuple(lent),
        ignored.digests(workspace.root, lent),
        seen,
        owners=owners_work(workspace.checkpoints, start),
    )
    scripts = verifier.pinning.pin_scripts(spec.outside_commands, start.tree)
    return StartGoal(goal, spec, work, level, checks, scripts)


def _warn_of_network(spec: GoalSpec, level: WallLevel, observer: Observer) -> None:
    cut_off = [check.id for check in spec.checks if not has_network(check)]
    if cut_off and level != "enforced" and not offline.is_possible():
        observer.notice(
            f"The network cannot be taken from {listed(cut_off)}: there is no wall, and this system allows no network"
            " namespace. It stays on."
        )


def require_scripts(spec: GoalSpec, checkpoints: Checkpoints, tree: str) -> None:
    """Refuses a probe or action whose script is missing, or an agent could write what runs outside the wall."""
    for command in spec.outside_commands:
        for path in missing_scripts(GitTree(checkpoints, tree), command):
            why = "is ignored, so it cannot be pinned" if (checkpoints.root / path).exists() else "does not exist"
            hint = "Create it as an ordinary file of the project, or keep it outside and give its full path."
            raise BadInput("script_not_found", f"`{command}` runs outside the wall, and {path} {why}.", hint)


def reporting_to(observer: Observer, verb: str) -> Callable[[CheckSpec], bool]:
    def keep_going(check: CheckSpec) -> bool:
        observer.working(None, f"{verb}: {check.run}")
        return not observer.stop.is_set()

    return keep_going
