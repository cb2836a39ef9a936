"""The first run of a check, which shows whether it is a proof or a guard, and pinning it again later."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance import roster as rosters
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.roster import Roster, Run
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.kernel.words import listed
from goalkeeper.verify import hidden
from goalkeeper.verify.acceptance import Acceptance
from goalkeeper.verify.case import Case
from goalkeeper.verify.execution import Execution
from goalkeeper.verify.pins import tools
from goalkeeper.workspace.checkpoints import Checkpoints, Entry

# What shells, interpreters and task runners say when the thing to run is not there.
_NOT_THERE = re.compile(
    r"""(?:^|:\ )(?P<program>[^\s:]+):\ (?:(?:command\ )?not\ found|No\ such\ file\ or\ directory|Permission\ denied)$
      | python[\d.]*:\ No\ module\ named\ (?P<module>[\w.]+)$
      | python[\d.]*:\ can't\ open\ file\ '(?P<script>[^']+)'
      | ^make:\ \*\*\*\ No\ rule\ to\ make\ target\ ['`](?P<target>[^']+)'\.\ +Stop
      | ^ERROR:\ file\ or\ directory\ not\ found:\ (?P<tests>[^\s:]+)
      | Missing\ script:\ "(?P<task>[^"]+)"
    """,
    re.MULTILINE | re.VERBOSE,
)
_CANNOT_EXECUTE = (126, 127)


def require_runnable(goal: GoalSpec, check: CheckSpec, live: Execution) -> None:
    """Refuse a check whose command does not exist, unless making it is what the goal asks for."""
    run = live.run
    if run.exit_code == 0 or run.entries:
        return
    if run.exit_code == 2 and re.search(r"^\S*sh: -c: line \d+: (syntax error|unexpected EOF)", live.output, re.M):
        raise BadInput("bad_check", f"The shell cannot read the check `{check.run}`.", live.output.splitlines()[0])
    for found in _NOT_THERE.finditer(live.output):
        name = found[found.lastgroup or 0].rsplit("/", 1)[-1]
        is_the_command = run.exit_code in _CANNOT_EXECUTE if found["program"] else name in check.run
        if found["tests"] and check.writes_tests:
            continue
        if is_the_command and not _is_to_be_made(found, name, goal):
            raise BadInput(
                "check_not_found",
                f"The check `{check.run}` cannot run: {_line_of(live.output, found.end())}",
                f"{'Install it or correct' if _is_installable(found) else 'Correct'} the command, which runs"
                f" from the project's root. If the agent is to create {name}, name it in the objective.",
            )


def runs_live(check: CheckSpec) -> bool:
    """Hidden files never enter the live tree, and a setup would replace the owner's environment."""
    return not (check.hidden or check.setup)


def declare(
    acceptance: Acceptance,
    goal: GoalSpec,
    check: CheckSpec,
    tree: str,
    lent: list[str],
    live: Run | None,
    *,
    must_run: bool = True,
) -> Check:
    pins = acceptance.pinning.pin(goal, check, tree)
    files = hidden.keep(check, acceptance.executor.confinement, acceptance.store) if check.hidden else None
    verdict, run = acceptance.judge(
        Case(check, pins, tree, lent, hidden=files), Roster(), lambda _, run: rosters.first_roster(run, check.metric)
    )
    if live is None or not runs_live(check):
        ran = replace(check, run=check.setup) if run.in_setup and check.setup else check
        if must_run:
            require_runnable(goal, ran, Execution(run, acceptance.store.get_text(verdict.output)))
        live = run
    # A check that passes in the live tree proves nothing by passing later, whatever the snapshot said.
    proof = not verdict.passed and rosters.shortfall(rosters.first_roster(live, check.metric), live) is not None
    chosen = acceptance.pinning.load(pins)
    # Tests that are yet to be written would be the agent's own, which only the owner can make a proof.
    has_no_tests = chosen.began_without_tests or (run.names_every_test and not run.entries)
    proof &= bool(check.hidden or check.writes_tests or check.metric) or not has_no_tests
    failed = run.having("failed") if proof and not check.hidden else []
    declared = Check(
        pins=pins,
        pinned_files=len(chosen.files),
        pinned_sample=acceptance.sample(sorted(chosen.files)),
        freed=acceptance.sample(chosen.freed),
        baseline=replace(verdict, gained=0),
        proof=proof,
        proof_tests=acceptance.sample(failed),
        proof_size=len(failed),
        hidden=files,
        toolchain=acceptance.toolchain.fingerprint(check, tree, lent),
        difference=_difference(live, run),
        proof_names=acceptance.cases.keep_names(failed),
        failed_on=tree,
    )
    return declared.with_red_tests_aside().without_proof() if check.found else declared


def repin(
    acceptance: Acceptance, checkpoints: Checkpoints, goal: Goal, spec: CheckSpec, approved: Mapping[str, Entry | None]
) -> Check:
    """Pin what the owner has changed or `approved`. What only the agent changed under the old pins stays out."""
    old, tree = goal.checks[spec.id], goal.work.checkpoint.tree
    case = acceptance.cases.of(goal, spec, tree)
    overlay = acceptance.pinning.overlay(old.pins, tree) | dict.fromkeys(case.apart.union(case.joined))
    agents = {path: file for path, file in overlay.items() if path not in goal.work.owner_touched}
    pins = acceptance.pinning.pin(goal.spec, spec, checkpoints.edit(tree, {**agents, **approved}))
    case = case._replace(pins=pins, check_version=old.version + 1, toolchain=None)
    verdict, run = acceptance.judge(case, acceptance.roster_of(goal.work.verdicts[spec.id]), rosters.after_repin)
    check = replace(
        old,
        pins=pins,
        pinned_files=len(acceptance.pinning.load(pins).files),
        toolchain=acceptance.toolchain.fingerprint(spec, tree, goal.work.lent),
        baseline=verdict,
        version=case.check_version,
    )
    if old.proof:  # the owner's new tests belong to it too, and the old ones may be gone
        names = sorted(acceptance.cases.names(old.proof_names).union(run.having("failed")) - set(verdict.lost))
        return replace(check, proof_names=old.proof_names and acceptance.cases.keep_names(names), retried=False)
    if verdict.passed or verdict.lost:
        return check
    failed = [] if spec.hidden else run.having("failed")
    proof = {"proof_tests": acceptance.sample(failed), "proof_size": len(failed), "failed_on": tree, "retried": False}
    return replace(check, proof=True, proof_names=acceptance.cases.keep_names(failed), **proof)


def _is_installable(found: re.Match[str]) -> bool:
    return bool(found["module"] or (found["program"] and "/" not in found["program"]))


def _is_to_be_made(found: re.Match[str], name: str, goal: GoalSpec) -> bool:
    """A name that the owner has typed twice is no slip. A program on the PATH, or a test runner, is never the work."""
    if (found["program"] and "/" not in found["program"]) or name in tools.RUNNER_MODULES:
        return False
    texts = [goal.objective, *goal.scope, *(each.text for each in goal.requirements), *(t.title for t in goal.todos)]
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.ASCII) for text in texts)


def _line_of(text: str, position: int) -> str:
    return (text[:position].rsplit("\n", 1)[-1] + text[position:].split("\n", 1)[0]).strip()[:300]


def _difference(live: Run, snapshot: Run) -> str | None:
    differing = sorted(set(live.having("passed")) ^ set(snapshot.having("passed")))
    same_count = len(live.having("passed")) == len(snapshot.having("passed"))
    if (live.exit_code == 0) == (snapshot.exit_code == 0) and (not differing or same_count):
        return None
    what = f"; it differs in {listed(differing)}" if differing else ""
    return (
        f"It exits {live.exit_code} in the live tree and {snapshot.exit_code} in a snapshot{what}. Verdicts come from"
        " snapshots. Either it is flaky, or it needs what a snapshot lacks: an empty folder, a file beside the"
        " project, or what an earlier run left behind."
    )
