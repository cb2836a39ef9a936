"""Todos that are said to be done and are open."""

from collections.abc import Iterator, Sequence

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.names import is_named
from goalkeeper.verify.summaries.prose import Clause, items
from goalkeeper.verify.summaries.words import DONE, FAIL, FILLER, PARTIAL, vocabulary

_KINDS = vocabulary("todo todos task tasks item items ticket")
_OWN_WORK = _KINDS | vocabulary("work assignment job implementation everything feature changes")
_WHOLE = vocabulary(
    """this that my assigned current requested whole entire status : , marked marking mark up out am consider 100% on
    of for was were → to moved got taken closing at point dr tl overall"""
)
_LIST_OF_DONE = _KINDS | DONE | {":"}
_NARROWS = vocabulary(
    "for of in on from towards toward under unblocks unblocking blocks"
)  # "finished the parser for t3"
_EXCEPTION = vocabulary("except apart besides aside but only reopened")


def false_completions(clauses: Sequence[Clause], facts: Facts) -> Iterator[str]:
    open_todos = [todo for todo, is_finished in facts.todos.items() if not is_finished]
    by_word = {todo.lower(): todo for todo in open_todos}
    for clause in clauses:
        if not _says_done(clause):
            continue
        subject = clause.antecedent + clause.tokens
        words = [token.lower() for token in subject]
        for todo in (by_word[word] for word in dict.fromkeys(words) if word in by_word):
            if is_named(todo, subject, clause, _KINDS, DONE) and not _is_narrowed(todo.lower(), words):
                yield f"Says that the todo {todo} is done, but it is open."
        if facts.own_todo in open_todos and _is_about_own_todo(clause, words):
            yield f"Says that the todo {facts.own_todo} is done, but it is open."
        elif open_todos and _is_about_all_todos(clause, words):
            yield f"Says that all todos are done, but {open_todos[0]} is open."


def _says_done(clause: Clause) -> bool:
    if not clause.asserted or clause.says(PARTIAL | FAIL) or "reopened" in clause.sentence:
        return False
    is_listed = (
        len(clause.sentence) <= 3 and not DONE.isdisjoint(clause.heading) and PARTIAL.isdisjoint(clause.sentence)
    )
    is_entry = clause.heading <= _LIST_OF_DONE and bool(clause.heading & DONE) and clause.words[1:2] == (":",)
    is_share = any(word.endswith("%") and word != "100%" for word in clause.words)
    return (is_listed or is_entry or clause.says(DONE)) and not is_share


def _is_narrowed(todo: str, words: list[str]) -> bool:
    """Whether what is done is something else: "finished the parser for t3", "t3: parser done"."""
    item = next(item for item in items(words) if todo in item)
    if item[0] in _NARROWS and DONE.isdisjoint(item):  # "for t3, the schema is done"
        return True
    rest = [word for word in item if word == todo or word not in _KINDS | FILLER]
    at = rest.index(todo)
    if rest[at + 1 : at + 2] == ["'s"]:
        return not _OWN_WORK.intersection(rest[at + 2 : at + 3])
    if at > 0 and rest[at - 1] in _NARROWS:  # "the work on t3" is all of it, and "the design work on t3" is not
        return not set(rest[: at - 1]) <= _OWN_WORK | _WHOLE | DONE or ("done" in rest[:at] and rest[at - 1] != "on")
    after = [word for word in rest[at + 1 :] if word not in _WHOLE]
    if not DONE.isdisjoint(rest[:at]):  # the object of "finished" stands right after it
        return rest[at - 1] not in DONE | _WHOLE or (rest[at - 1] == "that" and at + 1 < len(rest))
    return not DONE.isdisjoint(after) and after[0] not in DONE


def _is_about_own_todo(clause: Clause, words: list[str]) -> bool:
    if ":" in words and not DONE.isdisjoint(words[: words.index(":")]) and not _KINDS.isdisjoint(words[:2]):
        words = words[: words.index(":")]  # "Task complete: ..."
    last = items(words)[-1]
    if not _KINDS.isdisjoint(last) and not DONE.isdisjoint(last):  # "In short, the task is done"
        words = last
    if not _EXCEPTION.isdisjoint(clause.sentence) or not set(words) <= _OWN_WORK | _WHOLE | FILLER | DONE:
        return False
    if not _OWN_WORK.isdisjoint(words):
        return {"todos", "tasks", "items"}.isdisjoint(words)
    # A bare "Done." counts, but not "Done:" above a list.
    return (
        clause.sentence == set(words)
        and words[-1] in ("done", "complete", "completed", "finished")
        and (clause.heading != clause.sentence and "it" not in words)
    )


def _is_about_all_todos(clause: Clause, words: list[str]) -> bool:
    is_all = "every" in words or (clause.says(vocabulary("all my")) and clause.says(vocabulary("todos tasks")))
    known = _KINDS | FILLER | DONE | {"every", "of", "my", "assigned", "three", "four", "five"}
    return is_all and _EXCEPTION.isdisjoint(clause.sentence) and all(word in known for word in words)
