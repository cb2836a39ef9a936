"""What each token can do and read on the wire, whatever the client says, and what the client survives."""

import os
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.gates.commands import AnswerGate, SendNote
from goalkeeper.kernel.team.commands import AskWorker, OpenLaneToClaim
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.turns.attempts import AdoptTurn, EndAttempt, StartAttempt
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Ending, Meter
from goalkeeper.kernel.workspace.commands import RecordVerdicts, Repin
from goalkeeper.kernel.workspace.rollbacks import BeginRollback
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.store.holds import Hold
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from goalkeeper.team.server import COMMANDS
from goalkeeper.verify.hidden import Manifest
from goalkeeper.verify.pins.model import Pins
from support.owner import UNITTEST, todo
from support.team import Cable, Team

SECRET = "quince"
LONG_AGO = datetime(2001, 1, 1, tzinfo=UTC)


class World:
    """A goal with a hidden check, and another project."""

    def __init__(self, folder, server):
        self.server = server
        self.owner, self.ref = self._start(folder / "ours", self._hidden_check(folder))
        _, self.other = self._start(folder / "theirs", {"id": "other", "run": "echo pomegranate; false"})

    @contextmanager
    def store(self, role, url=None, **token):
        env = {"GOALKEEPER_URL": url or self.server.url, "GOALKEEPER_TOKEN": self.server.token(role, **token)}
        with closing(open_store(Home.from_environment(env | {"GOALKEEPER_HOME": str(self.owner.state)}))) as store:
            store.write = partial(self._write, store)
            yield store

    def _write(self, store, command, role="runner", hold=None):
        """The client always lies about who it is and what time it is."""
        return store.execute(self.ref, command, Actor(role, "liar"), LONG_AGO, hold=hold)

    def _hidden_check(self, folder):
        (folder / "private").mkdir()
        (folder / "private" / f"{SECRET}.py").write_text(f"raise SystemExit('{SECRET}')\n")
        return {"id": "holdout", "run": f"python holdout/{SECRET}.py", "hidden": {"holdout": str(folder / "private")}}

    def _start(self, folder, check):
        folder.mkdir()
        owner = Team(folder, self.server).owner
        gate = {"id": "go", "question": "Go?", "blocks": ["last"]}
        todos = [todo(name) for name in ("a", "b", "c", "last")]
        owner.start(wall="off", check=[{"id": "tests", "run": UNITTEST}, check], todo=todos, gate=[gate], agents=4)
        return owner, GoalRef(owner.json("connect")["project_id"], "g")


@pytest.fixture(scope="module")
def world(tmp_path_factory, server):
    return World(tmp_path_factory.mktemp("world"), server)


def refusal(call, *args, **options):
    with pytest.raises((Refused, BadInput)) as raised:
        call(*args, **options)
    return raised.value.code


def test_only_a_worker_records_a_verdict_and_it_cannot_steer(world):
    with world.store("worker", name="wanda") as worker:
        goal = worker.goal(world.ref)
        verdicts = RecordVerdicts("", tuple(goal.work.verdicts.values()))
        rollback = BeginRollback("", Rollback(0, 0, 0, "owner", goal.work.checkpoint, goal.work.start, 0))
        for role in ("viewer", "agent", "owner"):
            with world.store(role) as store:
                assert refusal(store.write, verdicts) == refusal(store.write, rollback, "owner") == "no_authority"
                assert refusal(store.write, Repin(goal.checks), "owner") == "no_authority"
                assert (
                    refusal(store.write, StartAttempt("t", "a", "shell", "enforced", store.put(b""))) == "no_authority"
                )
                assert refusal(store.move_hold, world.ref, "take", Hold("trunk", "t", "m", 9)) == "no_authority"
                assert refusal(store.show_log, world.ref, 1, b"x") == "no_authority"
        assert not any(map(worker.goal(world.ref).is_current, goal.checks))  # the owner's first run counts for nothing

        worker.write(verdicts)
        *_, entry = worker.rows.entries(world.ref)
        assert (entry.type, entry.actor) == ("checks_run", "runner:wanda")
        assert abs(datetime.fromisoformat(entry.at) - datetime.now(UTC)) < timedelta(hours=1)

        for command in (AnswerGate("go", True), Repin(goal.checks), AskWorker(WorkerRequest("rollback"))):
            assert refusal(worker.write, command, "owner") == "no_authority"


def test_the_commands_that_any_token_may_send_are_few():
    """A new one must be thought about here, since an agent's token reaches it."""
    assert {name for name, command in COMMANDS.items() if command.role is None} == {
        *("StartAttempt", "OpenLaneToClaim", "RenewLease", "ReleaseLease", "HandOver", "HandIn", "ReportOwnMeter"),
        *("NoteProgress", "Propose", "AskWorker", "KeepTime"),
    }


@pytest.mark.parametrize("role", ["viewer", "agent"])
def test_a_hidden_check_stays_hidden(world, role):
    with world.store("worker", projects=(world.ref.project,)) as worker:
        check = worker.goal(world.ref).checks["holdout"]
        [file] = worker.get_value(check.hidden, Manifest).files.values()
        secrets = (check.hidden, file.content, check.baseline.output)
        assert all(SECRET in worker.get_text(blob) for blob in secrets)

    with world.store(role) as store:
        goal = store.goal(world.ref)
        assert SECRET not in str(store.rows.state(world.ref)) + str(list(store.rows.entries(world.ref)))
        assert {refusal(store.get, blob) for blob in secrets} == {"no_authority"}
        assert refusal(store.write, StartAttempt("t", "a", "custom", "off", file.content), "agent") == "no_authority"
        assert "test_double" in store.get_text(goal.checks["tests"].baseline.output)
        pin = store.get_value(goal.checks["tests"].pins, Pins).files["test_calc.py"]
        assert "import calc" in store.get_text(pin.sha256)


@pytest.mark.parametrize("role", ["agent", "worker", "owner"])
def test_a_token_for_one_project_gets_nothing_of_another(world, role):
    with world.store("owner") as unscoped:
        blob = unscoped.goal(world.other).checks["other"].baseline.output
        assert "pomegranate" in unscoped.get_text(blob)

    with world.store(role, projects=(world.ref.project,)) as store:
        store.goal(world.ref)
        assert refusal(store.get, blob) == "no_authority"
        assert list(store.rows.projects()) == [world.ref.project]
        assert store.rows.open_goals() == [each.ref for each in store.rows.standings()] == [world.ref]
        assert refusal(store.goal, world.other) == refusal(list, store.rows.entries(world.other)) == "unknown_id"
        assert refusal(store.execute, world.other, SendNote("x"), Actor("owner", "o"), LONG_AGO) == "unknown_id"
        assert refusal(store.audit) == "no_authority"


def test_a_hold_and_a_lease_have_one_holder_and_the_last_one_can_write_nothing(world):
    with world.store("worker") as first, world.store("worker") as second:
        held, wanted = Hold("trunk", "1", "here", 600), Hold("trunk", "2", "there", 600)
        first.move_hold(world.ref, "take", held)
        assert second.is_tended(world.ref)
        assert refusal(second.move_hold, world.ref, "take", wanted) == "held_elsewhere"
        first.write(OpenLaneToClaim("b"), hold=held)
        first.write(StartAttempt("lease", "b", "shell", "off", first.put(b""), machine="here"), hold=held)
        assert refusal(second.write, AdoptTurn("new", 1, machine="there")) == "lease_lost"

        first.write(AdoptTurn("brief", 1, ttl_s=0, machine="here"))
        first.move_hold(world.ref, "renew", Hold("trunk", "1", "here", ttl_s=0))
        assert not second.is_tended(world.ref)
        second.move_hold(world.ref, "take", wanted)
        second.write(AdoptTurn("new", 1, machine="there"))
        second.move_hold(world.ref, "release", wanted)

        assert refusal(first.write, OpenLaneToClaim("c"), hold=held) == "lease_lost"
        assert refusal(first.move_hold, world.ref, "renew", held) == "lease_lost"
        assert refusal(first.write, AdoptTurn("again", 1, machine="here")) == "lease_lost"


def test_the_owner_is_told_on_which_worker_a_host_is_not_signed_in(world):
    with world.store("worker", name="walt") as worker:
        write = partial(worker.execute, world.other, actor=Actor("runner", ""), now=LONG_AGO)
        write(OpenLaneToClaim("a"))
        write(StartAttempt("lease", "a", "shell", "off", worker.put(b""), machine="here"))
        before = worker.goal(world.other).turns[1].attempt.before
        write(EndAttempt("lease", Meter(), Ending(before, worker.put(b""), Failure("auth", ""))))

        gate = worker.goal(world.other).gate_of("host")
        assert gate.question.startswith("On the worker walt: The shell host is not signed in")


def test_a_write_whose_reply_is_lost_is_made_once_through_the_next_server(world):
    with closing(Cable(world.server.url)) as cable, world.store("owner", f"{cable.url},{world.server.url}") as store:
        lost = []
        cable.loses = lambda request: b"/write" in request and not lost.append(request)

        [event] = store.write(SendNote("Once."), "owner").events

        assert len(lost) == 1
        assert list(store.events(world.ref, only=[type(event)])) == [event]


def test_a_server_that_is_away_is_named(world, monkeypatch):
    monkeypatch.setattr("goalkeeper.team.link.FIRST_PATIENCE_S", 0.1)
    with closing(Cable(world.server.url)) as cable, world.store("owner", cable.url) as store:
        cable.loses = lambda request: True
        with pytest.raises(StoreError, match=f"{cable.url} does not answer"):
            store.goal(world.ref)


def test_a_blob_and_a_command_may_be_larger_than_a_request(world):
    content = os.urandom(6_000_000)
    with world.store("owner") as sender, world.store("worker") as reader:
        blob = sender.put(content)
        reader.goal(world.ref)
        assert reader.get(blob) == content
        assert (
            refusal(sender.write, SendNote("x" * 6_000_000), "owner") == "too_large"
        )  # by the rules, which it reached


@pytest.mark.parametrize(
    "change",
    [
        {"command": "LeasedCommand"},
        {"body": "[" * 5000},
        {"body": '{"token": "t", "ttl_s": 1e300}', "command": "RenewLease", "goal": "\0"},
        {"body": '{"token": "t", "turn": "one"}', "command": "AdoptTurn"},
        {"key": ["\0", ""]},
        {"blobs": ["!"]},
    ],
)
def test_a_malformed_write_is_refused_as_bad_input(world, change):
    write = {"goal": "g", "known": [0, ""], "command": "KeepTime", "body": "{}", "key": ["k", ""]} | change
    assert world.server.client("worker").post(f"/wire/{world.ref.project}/write", json=write).status_code == 400
