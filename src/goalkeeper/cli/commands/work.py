"""`goalkeeper turn`, `diff` and `review-package`."""

import argparse

from goalkeeper.api.work import GoalChange, WorkReading
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.output import Styled
from goalkeeper.kernel.words import listed
from goalkeeper.views.package import ReviewPackage
from goalkeeper.views.package_markdown import markdown
from goalkeeper.views.turn import TurnView

_PARTS = {
    "prompt": "what the agent was told",
    "log": "what the agent did",
    "raw-log": "what the host printed",
    "diff": "what the turn changed, as a patch",
    "proposal": "its edit to the tests of the proof, which was undone, as a patch",
    "checks": "what the checks printed",
}


def _part_flags(parser: argparse.ArgumentParser) -> None:
    parts = parser.add_mutually_exclusive_group()
    for part, purpose in _PARTS.items():
        parts.add_argument(f"--{part}", dest="part", action="store_const", const=part, help=purpose)


@binds(WorkReading.turn, flags=_part_flags)
def turn(cli: Bound, turn: TurnView) -> None:
    if cli.args.part is None:
        more = f"More: goalkeeper turn {turn.turn} " + " | ".join(f"--{part}" for part in _PARTS)
        changed = listed(turn.files, 12) or turn.diff.strip() or "nothing"  # the diff says if it was pruned
        cli.show(turn, [*turn.story, f"changed: {changed}", Styled(more, "dim")])
        return
    parts = {
        "prompt": turn.attempts[-1].prompt,
        "log": _joined({f"attempt {attempt.attempt}": attempt.log for attempt in turn.attempts}),
        "raw-log": _joined({f"attempt {attempt.attempt}": attempt.raw_log for attempt in turn.attempts}),
        "diff": turn.diff,
        "proposal": turn.proposal,
        "checks": _joined(turn.outputs),
    }
    cli.output.show_verbatim(turn, parts[cli.args.part])


@binds(WorkReading.changes)
def diff(cli: Bound, change: GoalChange) -> None:
    if not change.files:
        cli.session.observer.notice("The goal has changed no file.")
    cli.output.show_verbatim(change, change.diff)


@binds(WorkReading.review_package)
def review_package(cli: Bound, package: ReviewPackage) -> None:
    cli.output.show_verbatim(package, markdown(package))


def _joined(texts: dict[str, str]) -> str:
    if len(texts) == 1:
        return next(iter(texts.values()))
    return "".join(f"=== {title} ===\n{text.rstrip()}\n" for title, text in texts.items())
