"""What a drafter hands in, and how it becomes a draft: its new test files, and the requirements that name them."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count

import msgspec
from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft, DraftedRequirement
from goalkeeper.kernel.validate import TITLE_BYTES, validate_ids, validate_text
from goalkeeper.kernel.words import listed
from goalkeeper.verify.drafts.files import DraftFiles
from goalkeeper.verify.syntax.outline import has_syntax_error
from goalkeeper.workspace.checkpoints import File

MOST_REQUIREMENTS = 100
MOST_FILES = 500
MOST_BYTES = 5_000_000
MOST_NAMES = 2_000


class UnfitDraft(ValueError):
    """Says why a draft cannot be used, in words for the drafter's next prompt and for the owner."""


class NamedRequirement(msgspec.Struct):
    id: str
    text: str
    tests: list[str] = []
    held_out: list[str] = []
    guards: list[str] = []


class DrafterAnswer(msgspec.Struct):
    requirements: list[NamedRequirement] = []
    assumptions: list[str] = []
    test_command: str | None = None


def assemble(
    answer: DrafterAnswer,
    written: Mapping[str, File],
    earlier: AcceptanceDraft | None,
    had: DraftFiles,
    taken: Collection[str],
) -> tuple[list[DraftedRequirement], DraftFiles]:
    """Make a draft's requirements and files from the drafter's answer. Raises UnfitDraft.

    Of an `earlier` draft, whose files are `had`, only what the drafter was asked about may change. `taken` holds the
    requirement ids of other drafts.
    """
    _require_within_limits(answer, written)
    new = DraftFiles(written)
    named = [_as_drafted(each, new, taken) for each in answer.requirements]
    requirements, files = _merged(named, new, earlier, had) if earlier else (named, dict(written))
    if not requirements:
        raise UnfitDraft("It lists no requirement. Give each in `requirements`, with the tests that show it.")
    for path in sorted(files.keys() & _named_files(requirements)):
        if has_syntax_error(path, files[path].content):
            raise UnfitDraft(f"{path} has a syntax error.")
    # What the executor has seen can never be held out again, under any name.
    everything, seen = DraftFiles(files), {file.content for file in had.visible.values()}
    shown = {path for each in requirements for path in everything.paths_of(*each.tests, *each.guards)}
    unseen = {path for each in requirements for path in everything.paths_of(*each.held_out)}
    unseen -= {path for path in unseen if path in had.visible or files[path].content in seen}
    if both := sorted(shown & unseen):
        raise UnfitDraft(
            f"{listed(both)} holds both visible and held-out tests. Give held-out tests files of their own."
        )
    _require_fresh_tests(requirements, earlier, unseen)
    return requirements, DraftFiles(files, unseen)


def _require_within_limits(answer: DrafterAnswer, written: Mapping[str, File]) -> None:
    names = sum(len(each.tests) + len(each.held_out) + len(each.guards) for each in answer.requirements)
    if len(answer.requirements) > MOST_REQUIREMENTS or names > MOST_NAMES:
        raise UnfitDraft(
            f"A draft has at most {MOST_REQUIREMENTS} requirements, which name at most {MOST_NAMES:,} tests."
        )
    if len(written) > MOST_FILES or sum(len(file.content) for file in written.values()) > MOST_BYTES:
        raise UnfitDraft(f"A draft has at most {MOST_FILES} files, of {MOST_BYTES // 1_000_000} MB in all.")
    try:
        validate_ids("requirement", [each.id for each in answer.requirements])
        for each in answer.requirements:
            validate_text(f"The text of requirement {each.id!r}", each.text, 4 * TITLE_BYTES)
    except BadInput as refusal:
        raise UnfitDraft(f"{refusal.message} {refusal.hint}") from None


def _as_drafted(named: NamedRequirement, files: DraftFiles, taken: Collection[str]) -> DraftedRequirement:
    def tidy(names: Sequence[str]) -> tuple[str, ...]:
        spelled = dict.fromkeys(name if "::" in name else posixpath.normpath(name) for name in map(str.strip, names))
        return tuple(name for name in spelled if not files.is_only_compiled(name))

    tests, held_out, guards = tidy(named.tests), tidy(named.held_out), tidy(named.guards)
    name = next(each for each in chain([named.id], (f"{named.id}-{n}" for n in count(2))) if each not in taken)
    return DraftedRequirement(
        name, named.text.strip(), tests, held_out, guards, tuple(files.paths_of(*tests, *held_out, *guards))
    )


def _merged(
    named: list[DraftedRequirement], written: DraftFiles, earlier: AcceptanceDraft, had: DraftFiles
) -> tuple[list[DraftedRequirement], dict[str, File]]:
    old, new = ({each.id: each for each in side} for side in (earlier.requirements, named))
    asked = {name for request in earlier.requests for name in request.requirements or old | new}
    if earlier.requests and all(request.cause == "held_out" for request in earlier.requests):
        fresh = {
            name: [n for n in new[name].held_out if written.paths_of(n) and not had.paths_of(n)]
            for name in asked & new.keys()
        }
        requirements = [_with_held_out(each, fresh.get(each.id, []), written) for each in old.values()]
        return requirements, _with_helpers(requirements, named, written.all) | had.all
    if not earlier.requests:  # the todo has another text now
        asked = set(old | new)
    if asked.issuperset(old):
        chosen = named
    else:
        replacements = [each for each in named if each.id in asked] or [each for each in named if each.id not in old]
        if not replacements:
            raise UnfitDraft(f"It leaves out {listed(sorted(asked))}, which it was asked to draft again.")
        chosen = [*(each for each in old.values() if each.id not in asked), *replacements]
    requirements = [replace(each, exposed=each.id in old and old[each.id].exposed) for each in chosen]
    renewed = _named_files(each for each in requirements if each.id in asked or each.id not in old)
    kept = {path: had.all[path] for path in _named_files(requirements) - renewed}
    return requirements, _with_helpers(requirements, [*named, *old.values()], written.all) | kept


def _with_held_out(requirement: DraftedRequirement, fresh: list[str], written: DraftFiles) -> DraftedRequirement:
    if not fresh:
        return requirement
    files = tuple(sorted({*requirement.files, *written.paths_of(*fresh)}))
    return replace(requirement, tests=(*requirement.tests, *requirement.held_out), held_out=tuple(fresh), files=files)


def _with_helpers(
    requirements: list[DraftedRequirement], mentioned: list[DraftedRequirement], written: Mapping[str, File]
) -> dict[str, File]:
    """Give the written files that these requirements name, and those that no requirement has ever named."""
    unwanted = _named_files(mentioned) - _named_files(requirements)
    return {path: file for path, file in written.items() if path not in unwanted}


def _require_fresh_tests(
    requirements: list[DraftedRequirement], earlier: AcceptanceDraft | None, unseen: set[str]
) -> None:
    asked = {
        name for each in (earlier.requests if earlier else ()) if each.cause == "held_out" for name in each.requirements
    }
    if lacking := [each.id for each in requirements if each.id in asked and unseen.isdisjoint(each.files)]:
        raise UnfitDraft(f"It gives {listed(lacking)} no held-out test that is new. Write other cases, in a new file.")


def _named_files(requirements: Iterable[DraftedRequirement]) -> set[str]:
    return {path for each in requirements for path in each.files}
