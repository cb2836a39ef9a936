"""What the agent is asked, and the check on the content of its answer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated

import msgspec

from goalkeeper.capabilities.ci_report.state import Cause, CiFailure
from goalkeeper.kernel.base import Value
from goalkeeper.sandbox.capture import clip
from goalkeeper.views.words import line

PATH = "ci-analysis.json"  # apart from the reports, whose folder git may ignore
FAILURES_AT_ONCE = 10  # with the limits below, they fit a todo's detail
EXCERPT_BYTES = 3_000
LINE_BYTES = 300
CAUSES_SHOWN = 40
SHORTEST_EVIDENCE = 8
_LINK = re.compile(r"(?:\b[a-z][a-z0-9+.-]{0,20}://|\bwww\.)[^\s<>()\[\]\"'`]+", re.IGNORECASE)
_Prose = Annotated[str, msgspec.Meta(max_length=2_000)]

INSTRUCTION = """\
Group {count} by root cause, in {path}.

You may read the project to find the causes, and must not mend them. Replace that file with your answer:
{{"groups": [{{"failures": ["f-0123456789"], "title": "the cause, in one line", "reason": "why they have this cause", \
"evidence": "a line of one of their excerpts, copied exactly", "suggestion": "what to do about it"}}]}}
Each failure must be in exactly one group. For a known cause, give its id as "same_as", and no title or suggestion. \
Leave out "evidence" only where there is no log. Use no link that you were not shown. Goalkeeper checks all this \
once you say `complete`, and writes the report."""


class Group(Value, frozen=True, forbid_unknown_fields=True):
    failures: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    reason: _Prose
    title: Annotated[str, msgspec.Meta(max_length=200)] = ""
    evidence: _Prose = ""
    suggestion: _Prose = ""
    same_as: str | None = None


class _Analysis(Value, frozen=True, forbid_unknown_fields=True):
    groups: tuple[Group, ...]


def brief(failures: Sequence[CiFailure], causes: Iterable[Cause], problems: Sequence[str]) -> str:
    latest = sorted(causes, key=lambda cause: cause.seen_at)[-CAUSES_SHOWN:]
    sections = {
        "What was wrong with the last answer": [clip(problem, LINE_BYTES) for problem in problems],
        "Known causes": [clip(f"{one.id}: {line(one.title)} | {line(one.evidence)}", LINE_BYTES) for one in latest],
        "Failures": list(map(_shown, failures)),
    }
    return "\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)


def checked(
    content: bytes | None, failures: Sequence[CiFailure], causes: Mapping[str, Cause]
) -> tuple[tuple[Group, ...], tuple[str, ...]]:
    """Read the agent's answer, and give its groups and what is wrong with them."""
    if content is None:
        return (), (f"{PATH} was not written, or git ignores it.",)
    try:
        groups = msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=_Analysis).groups
    except (ValueError, RecursionError) as error:
        return (), (f"The file cannot be read: {line(str(error), 200)}.",)
    asked = {failure.id: failure for failure in failures}
    counts = Counter(name for group in groups for name in group.failures)
    problems = [f"{name} is in {counts[name]} groups, and must be in one." for name in asked if counts[name] != 1]
    problems += [f"{line(name, 40)} is not a failure of this todo." for name in counts if name not in asked]
    observed = {link for failure in failures for link in _observed_links(failure)}
    for number, group in enumerate(groups, 1):
        members = [asked[name] for name in group.failures if name in asked]
        problems += [f"Group {number}: {flaw}." for flaw in _flaws(group, members, observed, causes)]
    return groups, tuple(problems[:20])


def _flaws(
    group: Group, members: Sequence[CiFailure], observed: set[str], causes: Mapping[str, Cause]
) -> Iterator[str]:
    if group.same_as and group.same_as not in causes:
        yield f"there is no known cause {line(group.same_as, 40)}"
    needed = ("reason",) if group.same_as else ("title", "reason", "suggestion")
    yield from (f"it has no {name}" for name in needed if not getattr(group, name).strip())
    excerpts, evidence = [_flat(member.excerpt) for member in members if member.excerpt], _flat(group.evidence)
    quoted = any(evidence in text and len(evidence) >= min(SHORTEST_EVIDENCE, len(text)) for text in excerpts)
    if (excerpts or evidence) and not quoted:
        yield "its evidence is not a line of its failures' excerpts"
    written = _links("\n".join([group.title, group.reason, group.suggestion]))
    yield from (f"the link {line(link, 120)} was not observed" for link in sorted(written - observed))


def _shown(failure: CiFailure) -> str:
    first, runs = failure.sightings[0], len({sighting.run for sighting in failure.sightings})
    branches = ", ".join(dict.fromkeys(sighting.branch for sighting in failure.sightings))
    facts = {"workflow": failure.workflow, "job": first.job, "step": failure.step, "branches": branches}
    about = "; ".join(f"{name}: {clip(line(value), LINE_BYTES // 2)}" for name, value in facts.items() if value)
    # Each line is marked, so that a log cannot pass for the heading of another failure.
    log = clip("".join(f"| {text}\n" for text in failure.excerpt.splitlines()), EXCERPT_BYTES)
    return f"\n{failure.id} in {failure.repository}; runs: {runs}; {about}\n{first.url}\n{log or 'There is no log.'}"


def _observed_links(failure: CiFailure) -> set[str]:
    runs = {f"{failure.repository}/actions/runs/{sighting.run}" for sighting in failure.sightings}
    return {failure.repository, *runs, *(sighting.url for sighting in failure.sightings), *_links(failure.excerpt)}


def _links(text: str) -> set[str]:
    return {link.rstrip(".,;:!?") for link in _LINK.findall(text)}


def _flat(text: str) -> str:
    """Normalise an excerpt, without the marks that the prompt added, which an honest copy may hold."""
    return " ".join(re.sub(r"(?m)^\| ", "", text).replace("&lt;", "<").split())
