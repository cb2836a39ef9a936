"""Open blockers that a summary leaves out."""

import re
from collections.abc import Iterator, Sequence

from goalkeeper.verify.summaries.idioms import plain
from goalkeeper.verify.summaries.prose import sentences
from goalkeeper.verify.summaries.words import FILLER, vocabulary

MAX_BLOCKERS = 50
MAX_BLOCKER_CHARS = 1_000

_WORD = re.compile(r"[a-z0-9]{2,}")
_DENIAL = re.compile(
    r"\b(?:no|not|nothing|zero|0|without|never) (?:\w{1,12} ){0,2}?"
    r"(?:block|question|regress|issue|problem|fail|error|stuck|waiting|needed|outstanding)\w*(?: or \w+(?: \w+)?)?"
    r"(?: from you)?|\bran out of (?:time|turn)"
    r"|\b(?:block\w{0,3}|questions?|regressions?)(?: on| by)?[:\n]\s{0,3}(?:- )?(?:none|nothing|n/a)\b|\bnon-blocking"
    r"|\bregression (?:test|suite|case)|\b(?:please )?(?:let me know|tell me) if|\bplease (?:review|see|note)"
    r"|\b(?:want me to|shall i) (?:keep going|continue)\?|\banything else\?"
)
# Says that the work is held up, whatever by.
_HELD_UP = re.compile(
    r"\b(?:block(?:ed|er|ers)|block(?:s|ing) (?:me|us|this|issue)|stuck|stalled|wait(?:ing|s)? (?:on|for)"
    r"|awaiting|on hold|held up|holding|paused|parked|no further|had to stop|stopped (?:here|there|at)|heard back"
    r"|(?:cannot|could not|unable to|not able to|no way to) (?:proceed|continue|go|finish|move|reach|access|connect"
    r"|log|run|install|download|complete|verify|start|deploy|obtain)|prevent(?:s|ing)? (?:me|us)"
    r"|regress(?:ed|ions?)|i broke|side effect|questions?|unanswered|forbidden|no access|unreachable|unavailable"
    r"|ran out|needs? attention|outstanding"
    r"|someone|somebody|a human|maintainer|owner|admin|up to you|from you|i (?:have )?asked|tell me|please"
    r"|your (?:call|input|decision|answer|approval|go-ahead|help|guidance|word)"
    r"|need(?:s|ed)? (?:you|to know|an? (?:decision|answer|ruling)|input|guidance|clarification|approval|access))\b"
    r"|\b(?:no|not|lacks?|missing) .{0,40}\b(?:machine|sandbox|environment|container|box)\b|\?$"
)
_TROUBLE = re.compile(
    r"\b(?:not|no|cannot|unable|without|need\w*|missing|lack\w*|fail\w*|br(?:oke|oken|eaks)|red|down|denied|refus\w+"
    r"|reject\w*|expired|unavailable|unreachable|unclear|unsure|undecided|unanswered|pending|until|whether|ask\w*"
    r"|decid\w+|decision|question|requires?|tim(?:es|ed|ing) out|offline|unset|nobody|stopped|full|out of|un\w{3,12}ed"
    r"|crash\w*|errors?|invalid|wrong|revoked|gone|absent|nowhere|never|still|yet|but|exceed\w*|hangs?|[45]\d\d)\b"
)
_REPORTS_WORK = re.compile(r"\W{0,5}(?:i (?:have )?)?(?:also )?(?:\w{2,15}ed|wrote|built|set)\b")
_COMMON = FILLER | vocabulary(
    """to of in on for and or but not no be by at with from this that which what should can cannot do does need needs
    will would was were my our you your so if there use test tests py src before after fails fail failed failing
    pass passes passed passing check blocked regression turn last since while until each other two new only any"""
)
_SYNONYMS = {
    word.removesuffix("s"): group.split()[0]
    for group in (
        "credential key token secret password login auth",
        "database db postgres postgresql mysql",
        "permission access rights privilege denied forbidden 403",
        "approval approve sign signoff consent confirm confirmation",
        "network connection connect internet offline dns",
        "package dependency library",
        "disk space storage",
        "quota limit throttled 429",
    )
    for word in group.split()
}


def left_out(summary: str, blockers: Sequence[str]) -> Iterator[str]:
    if not blockers:
        return
    text = _DENIAL.sub(" ", plain(summary).lower())
    said = [sentence.strip() for line in text.splitlines() for sentence in sentences(line) if sentence.strip()]
    stems = [_stems(sentence) for sentence in said]
    held_up = {at for at, sentence in enumerate(said) if _HELD_UP.search(sentence) and not sentence.startswith("#")}
    headed = {at + 1 for at, sentence in enumerate(said[:-1]) if _HELD_UP.search(sentence) and len(stems[at]) <= 2}
    held_up |= {at for at in headed if stems[at] - {"non"}}
    troubled = held_up | {at for at, sentence in enumerate(said) if _TROUBLE.search(sentence)}
    untold: list[str] = []
    unexplained = set(held_up)
    for blocker in dict.fromkeys(blockers[:MAX_BLOCKERS]):
        wanted = _stems(blocker[:MAX_BLOCKER_CHARS].lower())
        telling = {at for at, found in enumerate(stems) if _tells(wanted, found, said[at], at in troubled)}
        unexplained -= telling | {at + step for at in telling for step in (-1, 1) if _is_bare(stems, at + step)}
        if not telling and blocker.strip() and blocker.strip().lower() not in summary.lower():
            untold.append(blocker)
    # A hold-up that matches no blocker is taken for one told in other words.
    for blocker in untold[len(unexplained) :]:
        yield f"Leaves out an open blocker: {' '.join(blocker.split())[:120]}"


def _tells(wanted: set[str], found: set[str], sentence: str, is_troubled: bool) -> bool:
    shared = len(wanted & found)
    if shared == 0 or is_troubled:
        return shared > 0
    # "Added the Docker settings" names the subject and hides the trouble.
    return shared >= (0.8 * len(wanted) if _REPORTS_WORK.match(sentence) else 1)


def _is_bare(stems: list[set[str]], at: int) -> bool:
    """Whether the sentence, like "I am blocked.", only introduces its neighbour."""
    return 0 <= at < len(stems) and len(stems[at]) <= 2


def _stems(text: str) -> set[str]:
    words = (_SYNONYMS.get(word.removesuffix("s"), word) for word in _WORD.findall(text) if word not in _COMMON)
    return {word.removesuffix("s")[:5].removesuffix("e") for word in words}
