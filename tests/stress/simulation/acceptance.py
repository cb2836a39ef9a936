"""Drafts and amendments, as the runner would find them. A drafted test is the feature that it needs."""

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.approval import AskAboutAcceptance, ConfirmRestored, RecordAudit
from goalkeeper.kernel.acceptance.drafting import ConfirmDraftsLaid
from goalkeeper.kernel.acceptance.drafts import (
    RULINGS,
    AcceptanceDraft,
    DraftedRequirement,
    DraftRun,
    DraftUpdate,
    Request,
)
from goalkeeper.kernel.lifecycle.completion import to_ask
from goalkeeper.kernel.workspace.commands import RecordOwnerEdit
from goalkeeper.kernel.workspace.state import TRUNK
from stress.simulation import goals
from stress.simulation.model.facts import AMENDED, passes
from support.kernel import EMPTY


def drafted(client, turn):
    """None if it fails its trial."""
    if turn.result is None or turn.outcome == "ask" or client.errs(0.3):
        return None
    goal, names = client.goal, [client.name("d") for _ in range(client.random.randint(1, 2))]
    earlier = goal.drafts.get(turn.todo) or AcceptanceDraft(turn.todo, turn.attempt.before.tree, edition=0)
    requirements = tuple(
        DraftedRequirement(name, "It must.", client.some(goals.FEATURES[1:]), files=client.some("fg"), digest=name)
        for name in names
    )
    draft = replace(earlier, requirements=requirements, requests=(), passed_in=None, edition=earlier.edition + 1)
    return DraftUpdate(earlier.edition, draft)


def judged(client, turn, tree):
    draft = client.goal.drafts.get(client.goal.root_of(turn.todo).id)
    if draft is None or not draft.is_open or draft.requests:
        return None
    if all(passes(" ".join(each.tests), tree) for each in draft.requirements):
        return DraftUpdate(draft.edition, replace(draft, run=DraftRun(None, EMPTY), passed_in=turn.number))
    after = replace(draft, run=DraftRun("it failed", EMPTY))
    if draft.rulings < RULINGS and client.errs(0.2):
        after = replace(after, requests=(Request("dispute"),), rulings=draft.rulings + 1)
    return DraftUpdate(draft.edition, after)


def lay_drafts(client, lane):
    goal = client.goal
    own = (each for each in goal.drafts.values() if goal.lane_of(each.todo) == lane and not each.requests)
    if editions := {each.todo: each.edition for each in own if each.laid != each.edition}:
        yield client.ask(ConfirmDraftsLaid(editions))


def put_back(client, gate):
    now = client.goal.work.checkpoint
    tree = goals.with_features(now.tree, lost=[AMENDED])
    yield client.ask(RecordOwnerEdit(TRUNK, replace(now, tree=tree), tree, ("test",), by_goalkeeper=True))
    yield client.ask(ConfirmRestored(gate.id))


def ask_the_owner(client):
    goal = client.goal
    asking = to_ask(goal)
    if asking is None or any(gate.asking == asking and gate.unanswered for gate in goal.gates.values()):
        return
    amended = [spec for spec in goal.spec.checks if asking.tree and goal.work.verdicts[spec.id].amended]
    offer = {c.id: goals.pinned(c, asking.tree, goal.checks[c.id].version + 1, goal.version) for c in amended}
    yield client.ask(AskAboutAcceptance(asking, client.name("Approve "), EMPTY, offer))
    if gate := client.goal.gate_of("acceptance"):
        yield client.ask(RecordAudit(gate.id, EMPTY))
