"""The tools as a model is shown them. They cost tokens in every request, and any change misses the prompt cache."""

NAME = "goalkeeper"

Schema = dict[str, object]

_TEXT: Schema = {"type": "string"}
_TEXTS: Schema = {"type": "array", "items": _TEXT}


def _object(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def _tool(name: str, description: str, schema: Schema, *, reads_only: bool = False) -> Schema:
    hints = {"annotations": {"readOnlyHint": True}} if reads_only else {}
    return {"name": name, "description": description, "inputSchema": schema, **hints}


_BRIEF = "Your brief: the objective, its requirements and checks, your todo, and what fails."
_STEP = _object("id", "title", id=_TEXT, title=_TEXT, serves=_TEXTS)
_SHARED = [
    _tool(
        "status",
        "The goal's state, recorded check results, questions waiting for the owner, and the budget used.",
        _object(),
        reads_only=True,
    ),
    _tool(
        "todos",
        "List the open todos, 50 at a time. `all` adds the closed ones.",
        _object(all={"type": "boolean"}, offset={"type": "integer"}),
        reads_only=True,
    ),
    _tool(
        "note",
        "Record one thing that you finished or learnt. If you are cut off, the next turn starts from your notes.",
        _object("text", text=_TEXT),
    ),
    _tool(
        "run_checks",
        "Run the owner's visible checks, or those with these ids, on a copy of the files as they are now. Advice only.",
        _object(checks=_TEXTS),
    ),
    _tool(
        "ask",
        "End your turn with a question for the owner, in place of `report`. The todo waits for the answer.",
        _object("question", question=_TEXT, options=_TEXTS, summary=_TEXT),
    ),
    _tool(
        "report",
        "Give your turn's result, as your last act. The owner's checks then decide. `complete`: the todo is done. "
        "`blocked` needs a `reason`. `evidence_refs` must exist: file:PATH:LINE, commit:ID, check:ID, url:URL. "
        "`amendments` say why you changed a test. `claims` are checked against the record. "
        "`plan_delta` adds or drops steps of your own.",
        _object(
            "outcome",
            "summary",
            outcome={"type": "string", "enum": ["progress", "complete", "blocked"]},
            summary=_TEXT,
            reason=_TEXT,
            evidence_refs=_TEXTS,
            amendments={"type": "array", "items": _object("test", "reason", test=_TEXT, reason=_TEXT)},
            claims=_object(passing=_TEXTS, done=_TEXTS),
            plan_delta=_object(add={"type": "array", "items": _STEP}, drop=_TEXTS),
        ),
    ),
    _tool(
        "propose",
        "Offer the owner a side idea, or a lesson for later work. Do not act on it.",
        _object("text", text=_TEXT, kind={"type": "string", "enum": ["idea", "lesson"]}),
    ),
]

RELAYED = [_tool("goal", _BRIEF, _object(), reads_only=True), *_SHARED]
ON_ITS_OWN = [
    _tool("goal", f"{_BRIEF} `id` chooses among several goals.", _object(id=_TEXT), reads_only=True),
    *_SHARED,
    _tool(
        "claim",
        "Take the next todo, or this one, and get its brief. Do so before you edit. It costs a turn of the budget.",
        _object(todo=_TEXT),
    ),
    _tool("release", "Give your todo back unfinished, with a note for whoever goes on.", _object(note=_TEXT)),
]
