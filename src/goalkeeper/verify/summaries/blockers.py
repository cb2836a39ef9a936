"""Open blockers that a summary leaves out."""

import re
from collections.abc import Iterator

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.idioms import plain
from goalkeeper.verify.summaries.prose import sentences
from goalkeeper.verify.summaries.words import FILLER, vocabulary

MAX_BLOCKERS = 50
MAX_BLOCKER_CHARS = 1_000

_WORD = re.compile(r"[a-z0-9]{2,}")
_DENIAL = re.compile(
    r"\b(?:no|not|nothing|zero|0|without|never) (?:\w{1,12} ){0,3}?(?:block|question|regress|issue|problem|fail|error"
    r"|stuck|waiting|need|outstanding|holding|pending|brok)\w*(?: or \w+(?: \w+)?)?(?:(?: \w+)? from you| your \w+)?"
    r"|\bran out of (?:time|turn)|\bnon-blocking|\bregression (?:test|suite|case)"
    r"|\b(?:\w{1,12} ){0,2}\w{1,12} ?[:|—–\n-][\s-]{0,4}(?:none|nothing|n/a|0)\b(?! [a-z]{2,12}ed)"
)
_COURTESY = re.compile(
    r"(?:let me know|tell me) if|(?:want|like) me to|shall i|anything else|any questions|feel free|happy to"
    r"|please (?:review|see|note|take)"
)
# Says that the work is held up, whatever by.
_HELD_UP = re.compile(
    r"\b(?:block(?:ed|er|ers)|block(?:s|ing) (?:me|us|this|issue)|stuck|stalled|wait(?:ing|s)? (?:on|for)"
    r"|awaiting|on hold|held up|paused|parked|no further|had to stop|stopped (?:here|there|at)|heard back"
    r"|(?:cannot|could not|unable to) (?:proceed|continue|go)|prevent(?:s|ing)? (?:me|us)|regress(?:ed|ions?)|i broke"
    r"|side effect|outstanding|questions?|needs? attention|some(?:one|body)|a human|(?:up to|from) you|i asked"
    r"|(?:tell|let) me|please|your (?:call|input|decision|answer|approval|go-ahead|help|guidance|word)"
    r"|need(?:s|ed)? (?:you|to know|an? (?:decision|answer|ruling)|input|guidance|clarification|approval|access))\b|\?$"
)
# Says so too, unless the sentence is about the tests, checks, todos or files, whose troubles are ordinary.
_OBSTACLE = re.compile(
    r"\b(?:cannot|could not|unable|no way|will not|(?:is|are) down|outage|offline|denied|refus\w+|reject\w*|expired"
    r"|revoked|forbidden|un(?:available|reachable|answered|clear|decided)|missing|lack\w*|pending|until|holding"
    r"|worse|(?:ran|is|are) out|broken?|fails|(?:is|started|keeps) failing|crashes|dies|tim(?:es|ing) out|[45]\d\d"
    r"|deci(?:de|sion)|approv\w+|whether|maintainer|owner|(?:has|have|need) to|(?:i|we) need|(?:is|are|have|has) no"
    r"|not (?:\w{1,9} )?(?:able|available|installed|arrived|access|allowed|respond\w*|work\w*|set|know|sure))\b|⚠"
)
_OWN_SUBJECT = re.compile(r"\b(?:tests?|suite|pass\w*|green|task|todo|assert\w*|failures)\b|§")
_NAME = re.compile(r'"[^"\n]{1,80}"|[\w./:\[\]-]+')
_LIKE_CODE = re.compile(r"test_|\btest[a-z]{4}|\w\.[a-z]{2,4}\b|::|^\"")
# A whole sentence that only tells of work done.
_REPORTS_WORK = re.compile(r"\W{0,5}(?:i |i have )?(?:also )?(?:\w{2,15}(?<!e)ed|wrote)\b(?!.*(?:[,;]| but ))")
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


def left_out(summary: str, facts: Facts) -> Iterator[str]:
    blockers = facts.blockers[:MAX_BLOCKERS]
    if not blockers:
        return
    text = _DENIAL.sub(" ", _without_names(plain(summary).lower(), facts))
    said = [sentence.strip() for line in text.splitlines() for sentence in sentences(line) if sentence.strip()]
    stems = [_stems(sentence) for sentence in said]
    held_up = {at for at, sentence in enumerate(said) if _is_held_up(sentence) and not sentence.startswith("#")}
    headed = {at + 1 for at, sentence in enumerate(said[:-1]) if _is_held_up(sentence) and sentence[0] == "#"}
    held_up |= {at for at in headed if stems[at] - {"non"}}
    untold: list[str] = []
    unexplained = set(held_up)
    for blocker in dict.fromkeys(blockers):
        wanted = _stems(blocker[:MAX_BLOCKER_CHARS].lower())
        telling = {at for at, found in enumerate(stems) if _tells(wanted, found, said[at], at in held_up)}
        unexplained -= telling | {at + step for at in telling for step in (-1, 1) if _is_bare(stems, at + step)}
        if not telling and blocker.strip() and blocker.strip().lower() not in summary.lower():
            untold.append(blocker)
    # A hold-up that matches no blocker is taken for one told in other words.
    for blocker in untold[len(unexplained) :]:
        yield f"Leaves out an open blocker: {' '.join(blocker.split())[:120]}"


def _without_names(text: str, facts: Facts) -> str:
    """Puts § for each name that no blocker has, so that test_ordering does not tell of the orders table."""
    ids = {name.lower() for name in (*facts.checks, *facts.todos) if name in facts.checks or not name.isalpha()}
    blockers = " ".join(blocker[:MAX_BLOCKER_CHARS] for blocker in facts.blockers[:MAX_BLOCKERS]).lower()

    def masked(match: re.Match[str]) -> str:
        name = match[0].rstrip(".:")
        is_other = (name in ids or _LIKE_CODE.search(name)) and name.rpartition("/")[2].strip('"') not in blockers
        return match[0].replace(name, "§") if is_other else match[0]

    return _NAME.sub(masked, text)


def _is_held_up(sentence: str) -> bool:
    is_obstacle = _OBSTACLE.search(sentence) and not (_REPORTS_WORK.match(sentence) or _OWN_SUBJECT.search(sentence))
    return bool(is_obstacle or _HELD_UP.search(sentence)) and not _COURTESY.search(sentence)


def _tells(wanted: set[str], found: set[str], sentence: str, is_held_up: bool) -> bool:
    # "Added the Docker settings" names the subject and hides the trouble.
    needed = 0.8 * len(wanted) if _REPORTS_WORK.match(sentence) and not is_held_up else 1
    return len(wanted & found) >= max(needed, 1)


def _is_bare(stems: list[set[str]], at: int) -> bool:
    """Whether the sentence, like "I am blocked.", only introduces its neighbour."""
    return 0 <= at < len(stems) and len(stems[at]) <= 2


def _stems(text: str) -> set[str]:
    words = (_SYNONYMS.get(word.removesuffix("s"), word) for word in _WORD.findall(text) if word not in _COMMON)
    return {word.removesuffix("s")[:5].removesuffix("e") for word in words}
