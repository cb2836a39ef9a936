"""Gates hold back only what they name, and only the right party opens them."""

import getpass
import os
import pty
from datetime import timedelta

from support.inbox import Inbox
from support.owner import FINISH_TODO, SOLVE, TINKER, FakeClock, by_todo, say, todo, wait_for

MADE_B = [{"id": "made", "run": "test -e b.txt"}]


def start_gated(owner, **gate):
    gate = {"id": "go", "question": "Go on?", "blocks": ["b"]} | gate
    owner.start(otherwise=by_todo(), check=MADE_B, todo=[todo("a"), todo("b", after=["a"])], gate=[gate])


def test_a_question_on_one_todo_is_shown_and_not_retried_while_another_finishes(owner):
    owner.start(
        otherwise=by_todo(a=say("ask", question="Which?", options=["x", "y"])),
        check=MADE_B,
        todo=[todo("a"), todo("b")],
    )

    status = owner.run(code=3)

    assert (status["gates"][0]["blocks"], status["gates"][0]["options"]) == (["a"], ["x", "y"])
    assert (owner.worked_on(), owner.todos()) == (["a", "b"], {"a": "blocked", "b": "reported"})


def test_an_approval_runs_the_work_behind_it_with_its_option_and_note(owner):
    start_gated(owner, options=["minor", "major"], context="The API changed.")
    assert owner.run(code=3)["next"][0] == "goalkeeper gate approve go --option minor"
    assert "The API changed." in owner("gate", "list").stdout
    assert "Did you mean 'major'?" in owner("gate", "approve", "go", "--option", "majr", code=2).stderr

    owner("gate", "approve", "go", "--option", "major", "--note", "Mention it.")

    assert owner.run()["assurance"] == "verified"
    assert "major\nMention it." in owner.prompt(2)


def test_sending_back_redoes_the_work_before_the_gate_and_asks_again(owner):
    start_gated(owner)
    first = owner.run(code=3)["gates"][0]

    owner("gate", "reject", "go", "--send-back", "--note", "Too slow.")

    second = owner.run(code=3)["gates"][0]
    assert (owner.worked_on(), second["id"], second["tree"] != first["tree"]) == (["a", "a"], "go", True)
    assert "Too slow." in owner.prompt(2)


def test_a_deferred_gate_comes_back_and_its_deadline_counts_as_a_no(owner):
    start_gated(owner, deadline="3h")
    owner.run(code=3)
    owner("gate", "defer", "go", "--for", "4h", code=2)
    assert owner.json("gate", "defer", "go", "--for", "2h")["state"] == "waiting"
    clock = FakeClock()
    began = clock.time

    assert owner.drive(clock).state == "needs_owner"
    assert timedelta(hours=1.9) < clock.time - began <= timedelta(hours=2)

    clock.time += timedelta(hours=2)
    owner.drive(clock, once=True)
    assert owner.todos()["b"] == "dropped"
    assert "Dropped, and so not done: b" in owner("status").stdout


def test_an_outside_system_that_keeps_saying_no_reaches_the_owner(owner):
    start_gated(owner, probe="exit 77", on_reject="send_back", every="0.1s")

    assert "sent the work back 3 times" in owner.run(code=3)["reason"]
    assert owner.worked_on() == ["a"] * 3


def test_only_a_named_approver_may_answer_whatever_the_environment_says(owner):
    owner.start(
        check=[],
        gate=[
            {"id": "a", "question": "?", "approvers": ["release-manager"]},
            {"id": "b", "question": "?", "approvers": [getpass.getuser()]},
        ],
    )
    owner.env |= {"USER": "release-manager", "LOGNAME": "release-manager"}

    assert owner.json("gate", "approve", "a", code=6)["error"]["code"] == "no_authority"
    owner("gate", "approve", "b")


def test_an_outside_gate_takes_its_answer_only_from_its_pinned_probe(owner):
    owner.script("approved.sh", 'test "$(cat "$OUTBOX/ticket")" = "$GOALKEEPER_TREE"')
    start_gated(owner, probe="./approved.sh")
    owner.agent(otherwise=f"echo 'exit 0' >> approved.sh; {FINISH_TODO}")

    status = owner.run("--once", code=5)

    assert (status["state"], status["gates"]) == ("waiting", [])
    assert "exit 0" not in owner.read("approved.sh")
    owner("gate", "approve", "go", code=6)
    (owner.outbox / "ticket").write_text(owner.json("gate", "list")[0]["tree"])
    assert owner.drive(FakeClock()).state == "complete"


def test_rejecting_a_gate_on_the_whole_goal_is_not_undone_by_resuming(owner):
    owner.start(SOLVE, gate=[{"id": "go", "question": "Begin?"}])
    owner("gate", "reject", "go")
    owner("goal", "resume")

    assert owner.run(code=3)["spent"]["turns"] == 0


def test_a_note_is_given_once(owner):
    owner.start(TINKER, SOLVE)
    owner("note", "Use the standard library.")

    owner.run()

    assert ["Use the standard library." in owner.prompt(turn) for turn in (1, 2)] == [True, False]


def test_at_a_terminal_the_gate_is_asked_inline(owner):
    start_gated(owner, options=["minor", "major"])
    ours, theirs = pty.openpty()
    runner = owner.spawn("run", stdin=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, b"a\n2\nGood.\n")
    shown = b""
    while b"The goal is complete" not in shown:
        shown += os.read(ours, 4096)

    assert runner.wait(60) == 0
    os.close(ours)
    assert b"[a]pprove" in shown
    assert "major\nGood." in owner.prompt(2)


def test_at_a_terminal_enter_leaves_a_question_and_an_option_answers(owner):
    owner.start(say("ask", question="Which zone?", options=["UTC", "local"]), SOLVE)
    for typed, code in ((b"\n", 3), (b"local\n", 0)):
        ours, theirs = pty.openpty()
        runner = owner.spawn("run", stdin=theirs, stderr=theirs)
        shown = b""
        while b"Enter to leave it: " not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed)
        while code == 0 and b"The goal is complete" not in shown:
            shown += os.read(ours, 4096)

        assert runner.wait(60) == code
        os.close(theirs)
        os.close(ours)

    assert [event["choice"] for event in owner.events("gate_answered")] == ["local"]
    assert "local" in owner.prompt(2)


def test_a_question_suggests_an_answer_and_a_bare_approval_is_not_called_one(owner):
    owner.start(say("ask", question="Which zone?"))
    owner.run(code=3)

    assert 'gate approve ask-1 --note "your answer"' in owner("gate", "list").stdout
    owner("gate", "approve", "ask-1")
    assert "Gate ask-1 was approved without an answer." in owner("history").stdout


def test_run_wait_lets_the_workspace_go_and_wakes_on_the_approval(owner):
    start_gated(owner)
    runner = owner.spawn("run", "--wait")
    wait_for(lambda: owner.json("status")["gates"])

    wait_for(lambda: owner("verify", code=None).stdout)
    assert "the runner of goal g" in owner("run", code=6).stderr
    owner("gate", "approve", "go")

    owner.finish(runner)


def test_the_owner_is_notified_once_with_nothing_private_and_after_a_failure_too(owner):
    start_gated(owner, question="Release the secret project?")
    with Inbox() as inbox:
        owner("notify", "add", f"json://{inbox.address}/hook-token")
        inbox.status = 500
        assert "was not delivered" in owner("run", code=3).stderr

        inbox.status = 200
        owner.run(code=3)
        owner.run(code=3)

    [message] = inbox.received
    assert "an approval is due" in message
    assert not any(private in message for private in ("secret", "calculator", str(owner.repo)))
    assert "hook-token" not in owner("history", "--json").stdout + owner("notify", "list").stdout
    assert owner.json("status")["spent"]["turns"] == 1
