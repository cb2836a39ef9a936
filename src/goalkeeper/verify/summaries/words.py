"""The English that the checker knows, in lower case."""


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


PASS = vocabulary("pass passes passed passing green succeeds succeed succeeded successful ok clean cleanly ✅")
FAIL = vocabulary(
    "fail fails failed failing failure failures red broken breaks broke errors erroring flaky crashes hangs raises ❌"
)
DONE = vocabulary(
    """done complete completed finished closed resolved implemented delivered shipped landed wrapped finalized
    addressed accomplished ✅"""
)
WROTE = vocabulary(
    """added adds created wrote written rewrote generated introduced saved updated updates edited modified
    changed implemented documented put placed committed refactored extended patched fixed extracted drafted touched
    scaffolded recorded tweaked authored built exported stored described defined captured
    reworked revised adjusted expanded improved simplified wired appended pulled"""
)
HOLDS = vocabulary(
    "lives live contains holds covers exists describes documents defines explains handles provides provided see"
)
GONE = vocabulary(
    """removed removes remove deleted deletes delete dropped gone reverted discarded unused obsolete old former
    temporary temp scratch throwaway missing absent nonexistent squashed amended rebased removal deletion retired"""
)
MOVED = vocabulary(
    "renamed moved merged split folded replaced replaces consolidated inlined converted ported migrated became"
)
NEGATION = vocabulary(
    "not no never none neither nor cannot unable without nothing hardly except excluding apart besides aside"
)
# What follows these is planned, supposed or somebody else's word.
UNREAL = vocabulary(
    """will would should could might may must shall next plan plans planned planning hope hoping hopefully expect
    expects intend going need needs needed want wants try trying tried aim if once until unless when whenever whether
    before later tomorrow maybe probably perhaps suggest recommend consider propose e.g claimed said says thought
    believed assumed say eventually soon assuming ought supposed meant required unsure doubt unverified untested
    pretend ensure asks asked requires please claim claims suggested deferred postponed todo: goal: objective: task:"""
)
PAST = vocabulary("previously earlier initially originally formerly baseline yesterday")
PARTIAL = vocabulary(
    """partly partially partial half halfway almost nearly mostly most some part parts started starting began remaining
    remains remain pending open incomplete unfinished wip progress left blocked largely close closer towards toward"""
)
VERBS = (
    PASS | FAIL | DONE | WROTE | HOLDS | MOVED
    | vocabulary(
        """was were do does did will would should could can cannot need needs ran run remains remain pending removed
        deleted dropped started began skipped left read looked checked made got times hangs raises crashes open"""
    )
)  # fmt: skip
FILLER = vocabulary(
    """the a an is are has have been now all both also still again fully finally already currently i we it as
    successfully officially just indeed completely entirely locally here too everything"""
)
