"""A goal is steered to its end from a chat, against a scripted server for each service."""

import json
import os
import pty
import sys

import pytest

from support.chats import Lark, Slack, Telegram
from support.owner import BIN, FINISH_TODO, SOLVE, say, todo

MARKUP = "<!channel> <at id=all></at> *bold* [here](https://example.org) @everyone 😀"


@pytest.fixture
def chat(request, owner):
    served = getattr(request, "param", Telegram)()
    yield served
    served.close()
    assert served.faults == []


def add(owner, chat, code=0, **secrets):
    flags = ("--to", chat.to, "--allow", f"{chat.owner}=ada", "--api", chat.api)
    return owner("chat", "add", chat.name, *flags, code=code, env=chat.secrets | secrets)


@pytest.mark.parametrize("chat", [Telegram, Slack, Lark], indirect=True)
def test_only_a_listed_persons_answer_to_the_current_question_counts_and_none_is_lost(owner, chat):
    gate = {"id": "ship", "question": "Ship it?", "blocks": ["b"], "context": "很长 😀\n" * 7_000}
    asks = say("ask", question=f"Commas or tabs? {MARKUP}")
    owner.start(asks, otherwise=f"{SOLVE}; {FINISH_TODO}", todo=[todo("a"), todo("b", after=["a"])], gate=[gate])
    add(owner, chat)
    running = owner.spawn("run", "--wait")

    question = chat.card("Commas or tabs?")
    assert MARKUP in question.text
    assert "not among the people" in chat.reply(chat.stranger, question, "Tabs.")
    chat.drop_next = True
    assert chat.reply(chat.owner, question, "Commas & <no> tabs.") == "Answered by ada, with the note."

    outdated = chat.card("Ship it?")
    assert "Cut short" in outdated.text
    owner.revise(budget={"turns": 9})
    current = chat.card("of 9 turns")
    assert "has changed since" in chat.press(chat.owner, outdated, "Approve")
    assert "not among the people" in chat.press(chat.stranger, current, "Approve")
    assert "has been answered" in chat.press(chat.owner, question, "No")
    assert "press a button" in chat.reply(chat.owner, current, "After lunch.")
    chat.waiting.append(chat.pressing(chat.owner, current, current.buttons["Approve"], next(chat.serial)))

    owner.finish(running)
    answers = [json.loads(text) for text in owner("history", "--json").stdout.splitlines() if "gate_answered" in text]
    assert [(each["actor"], each["data"]["note"]) for each in answers] == [
        ("owner:ada", "Commas & <no> tabs."),
        ("owner:ada", "After lunch."),
    ]
    assert (chat.drops, "Commas &" in owner.prompt(2)) == (1, True)
    for told in ("3 files: a.txt, b.txt, calc.py", "3 of 9 turns"):
        assert told in chat.card("is complete: verified").text


def test_the_end_of_the_budget_is_told_once_and_an_answer_waits_for_the_next_listener(owner, chat):
    add(owner, chat)
    owner.start(say("ask", question="Which?", options=["csv", "tsv"]), budget={"turns": 2})
    for _ in range(2):
        owner("run", code=3, env={})
    question = chat.card("Which?")
    chat.waiting.append(chat.pressing(chat.owner, question, question.buttons["2. tsv"], 99))

    running = owner.spawn("run", "--wait")

    assert "2 of 2 turns" in chat.card("The turn budget is used up").text
    assert [each["choice"] for each in owner.events("gate_answered")] == ["tsv"]
    assert sum("Which?" in each.text for each in chat.posted) == 1
    running.terminate()


def test_in_a_terminal_a_run_waits_for_the_chat_and_does_not_prompt(owner, chat):
    add(owner, chat)
    owner.start(SOLVE, gate=[{"id": "go", "question": "Begin?"}])
    keyboard, terminal = pty.openpty()
    running = owner.spawn("run", stdin=terminal, stderr=terminal)

    assert chat.press(chat.owner, chat.card("Begin?"), "Approve") == "Approved by ada."

    assert running.wait(60) == 0
    os.close(keyboard)
    os.close(terminal)


def test_a_chat_is_tested_before_it_is_kept_and_its_secrets_are_never_shown(owner, chat):
    refused = add(owner, chat, code=6, TELEGRAM_BOT_TOKEN="123:a-wrong-secret")
    assert ("Unauthorized" in refused.stderr, "a-wrong-secret" in refused.stderr) == (True, False)
    assert "TELEGRAM_BOT_TOKEN must be set" in add(owner, chat, code=2, TELEGRAM_BOT_TOKEN="").stderr
    assert owner.json("chat", "list") == []

    add(owner, chat)

    assert owner.json("chat", "list") == [{"number": 1, "service": "telegram", "to": "-100", "people": {"7": "ada"}}]
    assert (owner.state / "chats.json").stat().st_mode & 0o077 == 0
    assert owner.json("chat", "remove", "1") == []
    assert not (owner.state / "chats.json").exists()


def test_a_run_with_no_chat_loads_none_of_this(owner):
    owner.start(SOLVE)

    loaded = owner("-X", "importtime", BIN / "goalkeeper", "run", program=(sys.executable,)).stderr

    assert ("goalkeeper.runner.loop" in loaded, "runner.chat" in loaded, "providers.chat" in loaded) == (
        True,
        False,
        False,
    )
