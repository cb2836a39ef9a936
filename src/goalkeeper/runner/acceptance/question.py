"""Putting the one question about acceptance together, and then seeing what its tests would miss."""

from collections.abc import Iterator

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.amendments import Amendment
from goalkeeper.kernel.acceptance.approval import AskAboutAcceptance, RecordAudit
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft, DraftedRequirement
from goalkeeper.kernel.acceptance.events import AcceptanceApproved
from goalkeeper.kernel.acceptance.standing import standings
from goalkeeper.kernel.base import Assurance, weakest
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.gates.state import Asking
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.completion import work_is_done
from goalkeeper.kernel.words import listed
from goalkeeper.runner.acceptance import auditing
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.sandbox.capture import clip
from goalkeeper.verify import proofs
from goalkeeper.verify.drafts.files import DraftFiles
from goalkeeper.verify.pinning import GitTree
from goalkeeper.verify.pins import mixed
from goalkeeper.verify.pins.model import read_files
from goalkeeper.verify.syntax.languages import language_of
from goalkeeper.verify.syntax.outline import tests_in
from goalkeeper.views.acceptance import (
    AcceptanceQuestion,
    DisputeView,
    DraftedView,
    ShownFile,
    SourceRole,
    by_edit,
    headline,
)
from goalkeeper.views.artifacts import artifacts_of
from goalkeeper.views.status import left_to_owner
from goalkeeper.workspace.checkpoints import File

TEXT_BYTES = 50_000
OFFERED_SHOWN = 50


def ask(lane: HeldLane, asking: Asking) -> None:
    goal = lane.goal
    offer = _offer(lane, asking)
    question = _question(lane, asking, offer)
    lane.journal.write(AskAboutAcceptance(asking, headline(question), lane.store.put_value(question), offer))
    gate = next((gate for gate in lane.goal.open_gates if gate.asking == asking), None)
    if gate is None or asking.tree is None:
        return
    notify_owner(lane.journal, lane.workspaces.home)  # the audit must not keep the owner waiting

    def is_still_asked() -> bool:
        return (now := lane.goal.gates.get(gate.id)) is not None and now.unanswered

    unnoticed = auditing.unnoticed_parts(lane, replace(goal, checks=goal.checks | offer), is_still_asked)
    if unnoticed is not None:
        lane.journal.write(RecordAudit(gate.id, lane.store.put_value(replace(question, unnoticed=unnoticed))))


def _offer(lane: HeldLane, asking: Asking) -> dict[str, Check]:
    goal = lane.goal
    seeks_proof = bool(asking.signs_off) and not (goal.has_proof or any(each.requirements for each in goal.live_drafts))
    specs = goal.spec.checks if asking.tree else ()
    before = lane.verifier_before(goal.work.checkpoint.tree)
    offers = {spec.id: proofs.offer(lane.verifier, before, goal, spec, seeks_proof=seeks_proof) for spec in specs}
    return {name: check for name, check in offers.items() if check}


def _question(lane: HeldLane, asking: Asking, offer: dict[str, Check]) -> AcceptanceQuestion:
    goal, names = lane.goal, lane.verifier.load_names
    drafts = [each for each in goal.live_drafts if any(r.digest in asking.drafted for r in each.requirements)]
    drafted = [(each, r) for each in goal.live_drafts for r in each.requirements]
    amendments = [each for blob in asking.amendments for each in lane.store.get_value(blob, list[Amendment])]
    proof = {name: names(check.proof_names) - names(goal.checks[name].proof_names) for name, check in offer.items()}
    amended = {each.name for each in amendments}
    offered = sorted(set().union(*proof.values()), key=lambda name: (name.rpartition("::")[2] in amended, name))
    known = _once_approved(goal, asking, offer)
    unproven = [r.text for _, r in drafted if asking.signs_off and not r.has_proof]
    unproven = unproven or [
        each.text for each in goal.spec.all_requirements if each.id in asking.signs_off and known[each.id] == "approved"
    ]
    tied = {name for _, each in drafted for name in each.tests}
    red = [
        name
        for check in goal.checks.values()
        for name in check.aside_sample
        if not tied & {name, name.partition("::")[0]}
    ]
    completes = asking.tree and work_is_done(goal) and all(known.values()) and not goal.spec.capability
    return AcceptanceQuestion(
        warnings=list(_warnings(goal, offer)),
        amendments=[each for group in by_edit(list(dict.fromkeys(amendments))) for each in group],
        requirements=[view for each in drafts for view in _drafted(lane, each, asking)],
        assumptions=[text for each in drafts for text in each.assumptions],
        disputes=[view for each in drafts for view in _disputes(lane, each)],
        offered=_tests_named(lane, offered[:OFFERED_SHOWN]),
        offered_count=len(offered),
        also_pinned=[*(source for each in drafts for source in _helpers(lane, each)), *_new_settings(lane, offer)],
        on_your_word=[clip(text, 1_000) for text in unproven],
        red_already=red,
        left_to_you=[f"{item.text} ({item.reason})" for item in left_to_owner(goal)],
        ends_as=weakest(filter(None, known.values())) if completes else None,
        artifacts=artifacts_of(goal.work.verdicts.values()) if asking.tree else [],
    )


def _once_approved(goal: Goal, asking: Asking, offer: dict[str, Check]) -> dict[str, Assurance | None]:
    after = goal.copy()
    after.drafts = {todo: replace(each, approved=each.approved + asking.drafted) for todo, each in goal.drafts.items()}
    return standings(evolve(after, AcceptanceApproved(asking.tree, offer, asking.signs_off)) if asking.tree else after)


def _warnings(goal: Goal, offer: dict[str, Check]) -> Iterator[str]:
    passed = (each for each in goal.live_drafts if each.passed_in is not None)
    if exposed := [requirement.id for each in passed for requirement in each.requirements if requirement.exposed]:
        yield (
            f"No held-out test of {listed(exposed)} passed before the agent had seen it,"
            " so the work may only know those cases."
        )
    if weakened := [name for name, check in offer.items() if goal.checks[name].proof and not check.proof]:
        yield f"As they are now, the tests of {listed(weakened)} also pass without the work, so they prove nothing."
    for name, check in (goal.checks | offer).items():
        if check.unsteady:
            yield f"{listed(check.unsteady)} of {name} can also pass without the work, and so is no proof."


def _drafted(lane: HeldLane, draft: AcceptanceDraft, asking: Asking) -> Iterator[DraftedView]:
    files, shown = DraftFiles.of(lane.verifier, draft), set[str]()
    for each in (each for each in draft.requirements if each.digest in asking.drafted):
        roles: dict[SourceRole, tuple[str, ...]] = {"guard": each.guards, "held out": each.held_out, "test": each.tests}
        role_of = {path: role for role, names in roles.items() for path in files.paths_of(*names)}
        sources = [
            ShownFile(path, "(shown above)" if path in shown else _text(lane, files.all[path]), role_of[path])
            for path in sorted(role_of, key=lambda path: role_of[path] != "test")
        ]
        sources += [ShownFile(name, "(one of the project's own)") for name in each.tests if not files.paths_of(name)]
        shown.update(role_of)
        yield DraftedView(each.id, each.text, draft.todo, _standing(draft, each), sources)


def _standing(draft: AcceptanceDraft, requirement: DraftedRequirement) -> str:
    if not (requirement.tests or requirement.held_out):
        return "It has only guards, which passed before the work." if requirement.guards else "It has no test."
    already = f" These passed already: {listed(requirement.passed_before)}." if requirement.passed_before else ""
    if draft.passed_in is None:
        return f"Its tests fail without the work, which had yet to pass them when this was asked.{already}"
    if requirement.unsteady:
        return "Its tests pass, but they can pass without the work too."
    unseen = ", the held-out ones before the agent saw them" if requirement.held_out and not requirement.exposed else ""
    return f"Its tests failed before the work and pass now{unseen}.{already}"


def _disputes(lane: HeldLane, draft: AcceptanceDraft) -> Iterator[DisputeView]:
    for each in draft.disputes:
        change = lane.store.get_text(each.exhibit) if each.exhibit else ""
        ruling = each.ruling or "The drafter has not ruled on it."
        yield DisputeView(each.test, each.reason, ruling, clip(change[max(change.find("\n--- "), 0) :], TEXT_BYTES))


def _helpers(lane: HeldLane, draft: AcceptanceDraft) -> Iterator[ShownFile]:
    named = {path for each in draft.requirements for path in each.files}
    for path, file in DraftFiles.of(lane.verifier, draft).all.items():
        if path not in named:
            yield ShownFile(path, _text(lane, file), "helper")
    for spec in lane.goal.spec.checks:
        if spec.id == draft.check and lane.goal.checks[spec.id].author == draft.author:
            yield ShownFile("The test command", spec.run, "setting")


def _new_settings(lane: HeldLane, offer: dict[str, Check]) -> Iterator[ShownFile]:
    """What bears on every test, and was added by the agent: a `conftest.py`, runner settings, a script."""
    tree = GitTree(lane.checkpoints, lane.work.checkpoint.tree)
    for name, check in offer.items():
        old, new = (lane.pinning.load(each.pins) for each in (lane.goal.checks[name], check))
        differing = [path for path, pin in new.files.items() if pin.role != "test" and pin != old.files.get(path)]
        for path, file in read_files(tree, differing).items():
            pin, settings = old.files.get(path), new.settings_of(path)
            if new.files[path].settings_only:
                before = File(pin.mode, lane.store.get(pin.sha256)) if pin else None
                if (text := mixed.as_text(path, file, settings)) != mixed.as_text(path, before, settings):
                    yield ShownFile(path, lane.redact(text), "setting")
            elif pin is None:
                yield ShownFile(path, _text(lane, file), "setting")


def _tests_named(lane: HeldLane, names: list[str]) -> list[ShownFile]:
    tree = lane.work.checkpoint.tree
    changed = (
        [path for path in lane.checkpoints.changes(lane.work.start.tree, tree) if language_of(path)] if names else []
    )
    files = read_files(GitTree(lane.checkpoints, tree), changed)
    tests = [test for path, file in files.items() for test in tests_in(path, file.content)]
    found = {name: next((test for test in tests if test.is_reported_as(name)), None) for name in names}
    first_case = {test: name for name, test in reversed(found.items())}
    return [
        ShownFile(name, lane.redact(clip(test.text, TEXT_BYTES)) if test and first_case[test] == name else "")
        for name, test in found.items()
    ]


def _text(lane: HeldLane, file: File) -> str:
    return (
        "(not text)" if b"\0" in file.content else lane.redact(clip(file.content.decode(errors="replace"), TEXT_BYTES))
    )
