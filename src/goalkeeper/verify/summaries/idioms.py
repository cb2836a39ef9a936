"""Rewrites idioms in the few words that the rest of the checker knows."""

import re

_SPELLINGS = (
    ("’", "'"), ("“", '"'), ("”", '"'), ("can't", "cannot"), ("Can't", "cannot"), ("won't", "will not"),
    ("n't", " not"), ("'ll", " will"), ("'ve", " have"), ("'d ", " would "), ("'m ", " am "), ("'re ", " are "),
    ("'s ", " 's "), ("->", "→"), (" ... ", ": "), ("**", ""), ("[x]", "✅"), ("[X]", "✅"), ("✓", "✅"),
    ("✔", "✅"), ("☑", "✅"), ("🟢", "✅"), ("✗", "❌"), ("✘", "❌"), ("🔴", "❌"),
)  # fmt: skip
_IS = re.compile(r"\b(it|that|what|\w{2,5}thing|t?here|suite) 's", re.IGNORECASE)
_URL = re.compile(r"\b(?:https?|ftp|ssh|file)://[^\s)]*")
_LINK = re.compile(r"\[([^\[\]]{1,80})\]\(([^\s()]{1,200})\)")
_FORMER_STATE = re.compile(r"(?:[✅❌]|\b(?:pass|fail|red|green|open|done)(?:ed|ing)?) ?→ ?", re.IGNORECASE)
_TROUBLE = r"(?:errors?|failures?|warnings?|issues|problems|violations|findings)"
# Every repetition is bounded, so that the time is linear in the text.
_IDIOMS = [
    (re.compile(rf"(?:\b|(?=:))(?:{pattern})\b", re.IGNORECASE), meaning)
    for pattern, meaning in (
        (r"(?:there (?:are|were) )?(?:no|zero|0) (?:more |remaining )?(?:failing tests|test failures|(?<=ing )failures"
         r"|tests (?:are )?fail\w{0,3})\b(?: remain| left)?(?! \w{0,4} ?(?:introduced|added|caused))"
         r"|(?:nothing|none|not (?:one|a single) test)(?: (?:in|of) the(?: test)? (?:suite|tests))? "
         r"(?:fails?|(?:is |are )?(?:failing|red))", "all tests pass"),
        (r"(?:the|both|all)(?: \w{1,10}){0,2}[ -](?:failing tests|failures)(?= (?:are )?(?:now )?(?:pass|green|fixed))",
         "all tests"),
        (r"(?:no longer|stopped|not) (?:fail(?:s|ing)?|red|broken|complains?|errors)", "now passes"),
        (rf"(?:(?:runs?|ran|complete[sd]?|finishe[sd]) with(?:out)?|report\w{{0,2}}|shows?|finds?|found"
         rf"|returns?|produce[sd]|ha[sd]|:) (?:no |zero |0 |any |(?<=without )){_TROUBLE}", " passes"),
        (rf"(?:no|zero) {_TROUBLE} from", "passing:"),
        (r"exit(?:s|ed)?(?: with)?(?: code| status)? (?:0|zero)|(?:goes|go|went) through|works(?= now| again)"
         r"|(?:is|are|looks?) (?:now )?(?:happy|fine|good(?! to))|(?<=now )works|continues? to pass"
         r"|(?:completes|finishes|runs|ran) successfully|\w{4,7} from (?:\w{1,9} ){1,2}to (?:green|passing|none|zero)",
         "passes"),
        (r"(?:got|(?:managed|was able) to get) (\S{1,200}(?: \S{1,40}){0,5}?) to pass", r"got \1 passing"),
        (r"(?:the )?failures? (?:in|of) (\S{1,200}) (?:is|are) (?:now )?(?:resolved|fixed|gone)", r"\1 passes"),
        # These change nothing about a claim.
        (r"(?:previously|formerly)[ -](?:failing|broken|red)|(?:which|that) (?:used to fail|(?:was|were|had been) "
         r"(?:failing|red|broken))(?: before| earlier)?|^consider|I (?:consider|believe|think|can confirm)(?: that)?"
         r"|can be marked|in the plan|any ?more|(?:for )?the next (?:turn|agent|session)(?= in )"
         r"|(?:that|this)(?= fixe[ds] )|before (?:I )?(?:commit|push|finish|hand)\w{0,4}|(?:in )?this (?:turn|session)"
         r"|as (?:requested|specified|planned|expected|well)|end[ -]to[ -]end(?=\.)|in full|once (?:more|again)"
         r"|feature-|back to(?= green| passing)|if you (?:want|like|disagree)|you can(?= revert)", ""),
        (r"other than|save for|with the exception of|all but|barring|minus|unlike", "except"),
        (r"(?:all |the )(?:\w{1,12} )?(?:requirements|criteria|parts|steps|remaining work) (?:of|for|on|in)", "all of"),
        (r"(?<=are )(?:met|satisfied)|ready (?:to (?:close|merge|ship)|for (?:review|sign-off|merge))|to completion"
         r"|needs no (?:more|further) work|in place(?=\.)|good to go|all set", "done"),
        (r"(?:done|finished) with|concludes|fulfill?s|can be closed(?! after)|closes|completes|finishes(?: off)?"
         r"|(?:wraps|wrapped|finished|closed|knocked|ticked|checked|crossed) (?:up|out|off)|(?:took|take[ns]) care of"
         r"|(?:nothing|no(?: more| further)? work)(?: else| more)?(?: is)? (?:left|remains|to do)(?: to do)? "
         r"(?:on|for|in)", "finished"),
        (r"everything (?:that )?(?:you|(?:this|the) (?:todo|task)) (?:asked|asks|calls|requires)(?: for)?", "the task"),
        (r"to (?:come|follow)|to be (?:written|added|done)", "later"),
        (r"at first|for a while|at one point|at the start|used to", "previously"),
        (r"after(?= (?:\S{1,80} ){1,4}(?:is|are) )|as soon as|provided that|as long as", "once"),
        (r"(?:once|when)(?= I \w{2,12}ed)", "after"),
        (r"resolves|(?:managed|was able) to fix", "resolved"),
        (r"as (?:though|if)", "supposed"),
        (r"without (?:\w{2,12}ing|any)", "; without"),
        (r"far from|nowhere near|short of|yet to|failed to|anything but|instead of|rather than", "not"),
        (r"(?:went|gone)(?= in(?:to)? )", "landed"),
        (r"set up|checked in|put together|(?:fleshed|laid) out|(?:cleaned|tidied) up|left(?= notes)", "added"),
        (r"check out|(?:take|have) a look at|refer to|start with|can be found|you (?:will|can) find", "see"),
    )
]  # fmt: skip


def plain(text: str) -> str:
    """The text without URLs, with contractions spelled out and one spelling for ticks and crosses."""
    for written, meant in _SPELLINGS:
        text = text.replace(written, meant)
    return _LINK.sub(r"\1 at \2", _URL.sub("URL", _IS.sub(r"\1 is", text)))


def literal(text: str) -> str:
    text = _FORMER_STATE.sub("", text)
    for idiom, meaning in _IDIOMS:
        text = idiom.sub(meaning, text)
    return text
