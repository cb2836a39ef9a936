"""Short commands that a running daemon takes over."""

import json
import marshal
import os
import signal
import socket
import sys

import psutil
import pytest

from goalkeeper.cli import warm_client
from goalkeeper.workspace import lock
from support.owner import BIN, need_wall, todo, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every command runs by itself")


def start_daemon(owner):
    daemon = owner.spawn("daemon")
    wait_for((owner.state / warm_client.SOCKET).exists)
    return daemon


def claim(owner):
    """Once it has had a turn, the daemon leaves the goal to its custom runner."""
    return owner.json("todo", "claim", "--agent-id", "a1")["lease"]


def run(owner, *words, **options):
    """The reply, and whether the daemon gave it."""
    done = owner("-X", "importtime", BIN / "goalkeeper", *words, "--json", program=(sys.executable,), **options)
    return json.loads(done.stdout), "msgspec" not in done.stderr


def test_a_command_does_the_same_with_the_daemon_and_without(owner):
    owner.start(check=[], todo=[todo("a")])
    lease = claim(owner)
    daemon = start_daemon(owner)
    owner.write({"work.txt": "done"})

    delivery, was_warm = run(owner, "todo", "update", "--lease", lease, "--outcome", "complete")
    assert (delivery["slots"], was_warm) == (1, True)
    refusal, was_warm = run(owner, "todo", "add", "More", env={"GOALKEEPER_TOKEN": "an agent's"}, code=6)
    assert (refusal["error"]["code"], was_warm) == ("no_authority", True)
    refusal, was_warm = run(owner, "quota", "should-run", cwd=owner.outbox, code=2)
    assert (refusal["error"]["code"], was_warm) == ("no_goal", True)
    assert run(owner, "quota", "spend-slot", "--lease", lease, env={"PYTHONPATH": "other"}) == (delivery, False)

    for process in (*psutil.Process(daemon.pid).children(), daemon):
        process.kill()  # which leaves the socket behind
    wait_for(lambda: not lock.holder(owner.state / warm_client.KEY))
    assert run(owner, "quota", "spend-slot", "--lease", lease) == (delivery, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_command_ends_with_its_caller(owner, number):
    check = f"test ! -e work.txt || {{ echo $PPID > {owner.outbox}/checking; sleep 20; }}; false"
    owner.start(check=[{"id": "slow", "run": check}], wall="off")
    lease = claim(owner)
    [server] = psutil.Process(start_daemon(owner).pid).children()
    owner.write({"work.txt": "done"})
    caller = owner.spawn("todo", "update", "--lease", lease, "--outcome", "complete")
    wait_for((owner.outbox / "checking").exists)
    assert len(server.children()) == 1

    caller.send_signal(number)

    owner.finish(caller, code=130 if number == signal.SIGINT else -number)
    wait_for(lambda: not server.children())


def test_only_a_caller_who_can_write_to_the_state_folder_is_served(owner):
    owner.start(check=[])
    claim(owner)
    start_daemon(owner)

    def answer(path, mode):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection, open(os.devnull, "r+") as nowhere:
            opened = [os.open(path, mode), os.open(owner.repo, os.O_PATH), os.open(owner.state, os.O_PATH)]
            connection.connect(warm_client.address_in(opened[2]))
            connection.recv(warm_client.MESSAGE_BYTES)
            request = marshal.dumps((["todo", "list"], owner.env, 0o022))
            socket.send_fds(connection, [request], [*opened[:2], *[nowhere.fileno()] * 3])
            for each in opened:
                os.close(each)
            return connection.recv(1)

    assert answer(owner.state / warm_client.KEY, os.O_WRONLY) == b"\0"
    assert answer(owner.state / warm_client.KEY, os.O_RDONLY) == b""
    assert answer(owner.repo / "calc.py", os.O_WRONLY) == b""


def test_the_wall_hides_the_socket(owner):
    need_wall()
    start_daemon(owner)
    hidden = " && ".join(f"test ! -e {owner.state / name}" for name in (warm_client.SOCKET, warm_client.KEY))

    owner.start(check=[{"id": "hidden", "run": hidden}], gate=[{"id": "go", "question": "Go?"}])

    assert [check["state"] for check in owner.json("status")["checks"]] == ["pass"]
