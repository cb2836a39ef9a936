"""Rewrites idioms in the few words that the rest of the checker knows."""

import re

_SPELLINGS = (
    ("’", "'"), ("“", '"'), ("”", '"'), ("can't", "cannot"), ("Can't", "cannot"), ("won't", "will not"),
    ("n't", " not"), ("'ll", " will"), ("'ve", " have"), ("'d ", " would "), ("'m ", " am "), ("'re ", " are "),
    ("t's ", "t is "), ("g's ", "g is "), ("'s ", " "), ("**", ""), ("[x]", "✅"), ("[X]", "✅"), ("✓", "✅"),
    ("✔", "✅"), ("☑", "✅"), ("🟢", "✅"), ("✗", "❌"), ("✘", "❌"), ("🔴", "❌"),
)  # fmt: skip
_URL = re.compile(r"\b(?:https?|ftp|ssh|file)://[^\s)]*")
_LINK = re.compile(r"\[([^\[\]]{1,80})\]\(([^\s()]{1,200})\)")
_TROUBLE = r"(?:errors?|failures?|warnings?|issues|problems|complaints|violations|findings)"
# Every repetition is bounded, so that the time is linear in the text.
_IDIOMS = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), meaning)
    for pattern, meaning in (
        (r"(?:no longer|stopped|not) (?:fail(?:s|ing)?|red|broken|complains?)(?: any ?more)?", "now passes"),
        (rf"(?:runs?|ran|complete[sd]?|finishe[sd]) (?:without|with no|with zero) (?:any )?{_TROUBLE}", "passes"),
        (rf"(?:reports?|reported|shows?|finds?|found|gives?|has) (?:no|zero|0) {_TROUBLE}", "passes"),
        (r"exit(?:s|ed)(?: with)?(?: code| status)? (?:0|zero)|(?:is|are) (?:now )?(?:happy|satisfied)", "passes"),
        (r"(?:goes|go|went) through|(?:is|are) fine|(?<=now )works|works(?= now| again)", "passes"),
        (r"(?:got|managed to get|was able to get) (\S{1,200}(?: \S{1,40}){0,5}?) to pass", r"\1 passes"),
        (r"(?:went|gone|moved|flipped) from (?:red|failing) to (?:green|passing)", "now passes"),
        (r"(?:previously|formerly)[ -](?:failing|broken|red)", ""),
        (r"(?:which|that) (?:used to fail|(?:was|were|had been) (?:failing|red|broken))(?: before| earlier)?", ""),
        (r"continues? to pass|keeps? passing", "passes"),
        (r"other than|save for|with the exception of|all but|barring|minus|unlike|as opposed to", "except"),
        (r"(?:the )?failures? (?:in|of) (\S{1,200}(?: \S{1,40}){0,4}?) (?:is|are) (?:now )?(?:resolved|fixed|gone)",
         r"\1 passes"),
        (r"(?<=I )consider|I can confirm that|can be marked|in the plan|any ?more", ""),
        (r"requirements (?:of|for) (?:the|this) (?:task|todo) (?:are|have been) (?:met|satisfied)", "task is done"),
        (r"(?:for )?the next (?:turn|agent|session)(?= in )", ""),
        (r"left (?=(?:\w{1,12} )?notes?)(?:\w{1,12} )??notes?", "wrote notes"),
        (r"to (?:come|follow)|to be (?:written|added|done)", "later"),
        (r"at first|for a while|at one point|at the start", "initially"),
        (r"(?:done|finished) with|ready to close|good to go|all set|concludes|fulfill?s|fulfilled"
         r"|can be closed(?! after)", "finished"),
        (r"check out|(?:take|have) a look at|refer to", "see"),
        (r"an example(?= \w{1,20} (?:at|in|to))", "a"),
        (r"back to (?=green|passing)|(?:that|this) (?=fix(?:ed|es) )", ""),
        (r"(?:completes|finishes|runs|ran) successfully|had no failures", "passes"),
        (r"(?:nothing|none) (?:in|of) the (?:test suite|suite|tests) (?:fails?|is failing)", "all tests pass"),
        (r"went in", "landed"),
        (r"after(?= (?:\S{1,80} ){1,4}(?:is|are) )|as soon as|provided that|as long as", "once"),
        (r"used to", "previously"),
        (r"before (?:I )?(?:commit|push|finish|hand)\w{0,4}", ""),
        (r"without (?:touching|changing|needing|any)", "; without"),
        (r"far from|nowhere near|short of|yet to|failed to|anything but|instead of|rather than", "not"),
        (r"(?:nothing|no(?: more| further)? work)(?: else| more)?(?: is)? (?:left|remains|remaining|to do)"
         r"(?: to do)? (?:on|for|in)", "finished"),
        (r"(?:wraps|wrapped|finishes|finished) (?:up|off)|closes(?: out)?|closed out|completes|finishes|resolves"
         r"|(?:knocked|ticked|checked|crossed) (?:out|off)|took care of|taken care of", "finished"),
        (r"everything (?:that )?(?:this|the) (?:todo|task) (?:asked|asks|called|calls|requires)(?: for)?",
         "the task"),
        (r"(?:in |during )?this (?:turn|session)|as (?:requested|specified|planned|expected)|end[ -]to[ -]end(?=\.)"
         r"|in full|for good|at last|as well|once more|once again", ""),
        (r"set up|checked in|put together|fleshed out|filled in|laid out", "added"),
        (r"can be found|you will find|you can find", "see"),
    )
]  # fmt: skip


def plain(text: str) -> str:
    """The text without URLs, with contractions spelled out and one spelling for ticks and crosses."""
    for written, meant in _SPELLINGS:
        text = text.replace(written, meant)
    return _LINK.sub(r"\1 at \2", _URL.sub("URL", text))


def literal(text: str) -> str:
    for idiom, meaning in _IDIOMS:
        text = idiom.sub(meaning, text)
    return text
