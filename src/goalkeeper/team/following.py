"""`run` on a team: the owner settles how the goal is to run, and then follows the workers."""

from goalkeeper.errors import BadInput
from goalkeeper.kernel.lifecycle.commands import ChangeBudget, ChangeHost
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.turns.events import TurnSettled
from goalkeeper.runner import preparing, readiness, waiting
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.store.records import GoalRef
from goalkeeper.team import sharing, watching


def follow(session: Session, ref: GoalRef, settings: Settings, *, once: bool, wait: bool) -> None:
    """The workers go on when this returns."""
    session.require_owner()
    seq = session.rows.head(ref).seq
    _apply(session, ref, settings)
    asked, settled = set[str](), 0
    for events in watching.watch(session, ref, seq):
        if waiting.ask_at_a_gate(session, ref, asked):
            continue
        goal = session.store.goal(ref)
        decision = should_run(goal, session.clock.now())
        settled += sum(isinstance(event, TurnSettled) for event in events)
        is_busy = decision.decision in ("run", "monitor") or bool(goal.held_turns())
        if once and settled and decision.decision != "monitor":
            break
        if goal.finished or not (is_busy or (not once and (decision.unattended or wait))):
            break


def _apply(session: Session, ref: GoalRef, settings: Settings) -> None:
    journal = session.journal(ref)
    goal = journal.goal
    if settings.can:
        raise BadInput("usage", "On a team the workers take the turns.", "Give --can to `goalkeeper daemon`.")
    spec = settings.applied_to(goal.spec)
    if spec.host.name is None and preparing.has_work_for_its_host(goal):
        spec = readiness.with_host(spec, session.env, session.place.workspace, session.observer)
    readiness.require_meterable(spec)
    journal.write_as_owner(ChangeHost(spec.host, spec.wall, spec.agents, spec.race))
    journal.write_as_owner(ChangeBudget(settings.budget))
    preparing.try_the_host_again(session, ref)
    if not goal.shared:
        sharing.share(session, ref)
