"""What the owner reads in the question, and how they answer it at a terminal."""

import pytest
from msgspec.structs import replace

from goalkeeper.cli import gate_card, questions
from goalkeeper.kernel.acceptance.amendments import Amendment
from goalkeeper.views.acceptance import AcceptanceQuestion, as_text
from goalkeeper.views.todos import GateView


def question_about(amendments):
    return AcceptanceQuestion([], amendments, [], [], [], [], 0, [], [], [], [], None)


def test_one_gutted_test_leads_a_renaming_of_eighty():
    renamed = [Amendment("changed", f"test_{n}", "t.py", f"assert old({n})", f"assert new({n})") for n in range(80)]
    question = question_about([*renamed, Amendment("changed", "test_zz", "z.py", "assert f() == 1", "assert True")])

    text = as_text(question)

    assert text.index("+assert True") < text.index("+assert new(0)")
    assert "test_5 and 74 more" in text
    assert len(text.splitlines()) < 15
    assert as_text(question, whole=True).count("+assert new(") == 80


@pytest.mark.parametrize(("typed", "approves"), [(["abort", "what", ""], None), (["APP"], True), (["s", "no"], False)])
def test_only_a_way_that_is_offered_answers_it(monkeypatch, typed, approves):
    answers = iter(typed)
    monkeypatch.setattr(questions, "ask", lambda _: next(answers))
    gate = GateView("g", "Approve?", "acceptance", "open", (), "", (), (), None, None, None, None, False, False)

    answer = gate_card.ask_inline(replace(gate, acceptance=question_about([])))

    assert ((answer and answer.approve), list(answers)) == (approves, [])


@pytest.mark.parametrize(
    ("typed", "given", "said"),
    [
        (["utc"], (True, "UTC"), ""),
        (["GMT", "local"], (True, "local"), "'GMT' is not one of the choices."),
        (["reject", "r", ""], (False, None), "'reject' has more than one meaning"),
        (["a", "9", "3", ""], (True, "reject"), "'9' is not one of the choices."),
    ],
)
def test_an_option_is_an_answer_and_what_is_not_understood_is_named(monkeypatch, capsys, typed, given, said):
    answers, options = iter(typed), ("UTC", "local", "reject")
    monkeypatch.setattr(questions, "ask", lambda _: next(answers))
    gate = GateView("ask-1", "Zone?", "ask", "open", (), "", options, (), None, None, None, None, False, False)

    answer = gate_card.ask_inline(gate)

    assert ((answer.approve, answer.choice), list(answers)) == (given, [])
    assert said in capsys.readouterr().err
