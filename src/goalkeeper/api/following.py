"""`run` on a team: the owner settles how the goal is to run, and then follows the workers."""

from goalkeeper.api import driving
from goalkeeper.api.settings import Settings
from goalkeeper.errors import BadInput
from goalkeeper.kernel.lifecycle.commands import ChangeBudget, ChangeHost
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.turns.events import TurnSettled
from goalkeeper.runner import readiness
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.team import sharing, watching


def run(session: Session, ref: GoalRef, settings: Settings, key: Key | None, *, once: bool, wait: bool) -> None:
    """The workers go on when it ends."""
    session.require_owner()
    if session.store.recall(ref.project, key) or session.store.goal(ref).finished:
        return
    seq = session.rows.head(ref).seq
    _apply(session, ref, settings)
    asked, settled = set[str](), 0
    for events in watching.watch(session, ref, seq):
        if driving.ask_at_a_gate(session, ref, asked):
            continue
        goal = session.store.goal(ref)
        decision = should_run(goal, session.clock.now())
        settled += sum(isinstance(event, TurnSettled) for event in events)
        is_busy = decision.decision in ("run", "monitor") or bool(goal.held_turns())
        if once and settled and decision.decision != "monitor":
            break
        if goal.finished or not (is_busy or (not once and (decision.unattended or wait))):
            break
    if key and not session.observer.stop.is_set():
        session.store.remember(ref, key)


def _apply(session: Session, ref: GoalRef, settings: Settings) -> None:
    journal = session.journal(ref)
    goal = journal.goal
    if settings.can:
        raise BadInput("usage", "On a team the workers take the turns.", "Give --can to `goalkeeper daemon`.")
    spec = settings.applied_to(goal.spec)
    if spec.host.name is None and driving.has_work_for_its_host(goal):
        spec = readiness.with_host(spec, session.env, session.place.workspace, session.observer)
    readiness.require_meterable(spec)
    journal.write_as_owner(ChangeHost(spec.host, spec.wall, spec.agents))
    journal.write_as_owner(ChangeBudget(settings.budget))
    driving.try_the_host_again(session, ref)
    if not goal.shared:
        sharing.share(session, ref)
