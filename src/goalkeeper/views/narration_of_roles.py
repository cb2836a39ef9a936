"""Events of reviews, judges, proposals, evidence and versions, in plain words."""

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evidence import events as evidence
from goalkeeper.kernel.ideas import events as ideas
from goalkeeper.kernel.roles import events as roles
from goalkeeper.kernel.roles.opinion import Opinion
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.versions import events as versions
from goalkeeper.views.checks import told
from goalkeeper.views.words import line


def of_roles(event: Event) -> list[str]:
    return _of_opinion(event) or _of_record(event) or _of_version(event)


def told_of(opinion: Opinion | None) -> list[str]:
    if opinion and (review := opinion.review):
        said = f"The reviewer {'approves' if review.approves else 'asks for changes'}: {line(review.summary, 160)}"
        return [said.rstrip(": "), *(line(str(finding), 200) for finding in review.findings[:10])]
    rulings = opinion.rulings if opinion else ()
    return [f"The judge finds {r.requirement} {r.verdict}: {line(r.reason, 160)}".rstrip(": ") for r in rulings]


def _of_opinion(event: Event) -> list[str]:
    match event:
        case roles.DutyChanged(duty="review"):
            return [f"Todo {event.todo} goes to the reviewer."]
        case roles.Reviewed(review=review):
            return told_of(Opinion(review))
        case roles.ReviewPassed(overruled=True):
            return [f"The owner accepted {event.todo} without the reviewer's approval."]
        case roles.WorkSentBack():
            return [f"Todo {event.todo} is open again: {event.reason}."]
        case roles.Judged():
            return told_of(Opinion(rulings=tuple(judgement.ruling for judgement in event.judgements)))
    return []


def _of_record(event: Event) -> list[str]:
    match event:
        case evidence.CheckDeclined():
            return [f"The agent's check {event.check} was declined."]
        case evidence.ProgressNoted():
            return [f"note: {line(note, 160)}" for note in event.notes]
        case evidence.EvidenceAttached():
            return [f"Evidence for {event.todo}: {line(str(reference), 160)}" for reference in event.references]
        case evidence.RequirementSupported():
            return [f"Evidence for {event.requirement}: {line(str(event.reference), 160)}"]
    return []


def _of_version(event: Event) -> list[str]:
    match event:
        case versions.GoalRevised():
            roles_of_checks = (
                f"{told(c.baseline)}; it is a {'proof' if c.proof else 'guard'}"
                if c.proof or c.baseline.passed
                else f"{c.baseline.check}: proves nothing by itself, and has to pass"
                for c in event.checks.values()
            )
            return [f"Version {event.number}, by {event.author}: {line(event.reason)}", *roles_of_checks]
        case versions.TodoDoubted():
            return [f"Todo {event.todo} is stale: {event.reason}."]
        case turns.PlanChanged():
            return [f"it changed its plan: {line(event.reason, 160)}"]
        case turns.TurnSettled(recap=recap) if recap.distortions:
            return [f"its summary is distorted: {line(' '.join(recap.distortions), 300)}"]
        case ideas.IdeaRaised(idea=idea):
            return [f"{'Added' if idea.admitted_at else 'Proposed'} {idea.id}: {line(idea.text, 160)}"]
        case ideas.LessonAdmitted():
            return [f"{event.lesson} was admitted."]
        case ideas.IdeaClosed():
            return [f"{event.idea} was {event.how}."]
    return []
