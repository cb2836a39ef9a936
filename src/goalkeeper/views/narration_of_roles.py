"""Events of reviews, judges, proposed checks, notes and evidence, in plain words."""

from goalkeeper.kernel.events import authority, roles
from goalkeeper.kernel.events.base import Event
from goalkeeper.views.checks import told
from goalkeeper.views.words import line


def of_roles(event: Event) -> list[str]:
    return _of_opinion(event) or _of_record(event)


def _of_opinion(event: Event) -> list[str]:
    match event:
        case roles.DutyChanged(duty="review"):
            return [f"Todo {event.todo} goes to the reviewer."]
        case roles.Reviewed(review=review):
            said = f"The reviewer {'approves' if review.approves else 'asks for changes'}: {line(review.summary, 160)}"
            return [said.rstrip(": "), *(line(str(finding), 200) for finding in review.findings[:10])]
        case roles.ReviewPassed(overruled=True):
            return [f"The owner accepted {event.todo} without the reviewer's approval."]
        case roles.WorkSentBack():
            return [f"Todo {event.todo} is open again: {event.reason}."]
        case roles.Judged():
            rulings = (judgement.ruling for judgement in event.judgements)
            return [f"The judge finds {r.requirement} {r.verdict}: {line(r.reason, 160)}".rstrip(": ") for r in rulings]
    return []


def _of_record(event: Event) -> list[str]:
    match event:
        case authority.CheckAdopted(check=check):
            role = "a proof" if check.proof else "a guard, since it passes on the start too"
            return [f"Check {event.spec.id} is now the owner's, and {role}.", told(check.baseline)]
        case authority.CheckDeclined():
            return [f"The agent's check {event.check} was declined."]
        case authority.CheckRemoved():
            return [f"Check {event.check} was removed: {line(event.reason)}"]
        case authority.ProgressNoted():
            return [f"note: {line(note, 160)}" for note in event.notes]
        case authority.EvidenceAttached():
            return [f"Evidence for {event.todo}: {line(str(reference), 160)}" for reference in event.references]
        case authority.RequirementSupported():
            return [f"Evidence for {event.requirement}: {line(str(event.reference), 160)}"]
    return []
