"""Lanes that get in each other's way cost correct work nothing."""

import socket
from collections import Counter

import pytest

from support.owner import FINISH_TODO, meeting, say, todo

BINDS_A_PORT = """
import socket, time, unittest


class Server(unittest.TestCase):
    def test_it_listens(self):
        with socket.create_server(("127.0.0.1", {port})):
            time.sleep(0.5)
"""
ADD_A_LINE = f"""
if grep -q '^<<<<<<<' CHANGES; then sed -i '/^[<=>|]\\{{7\\}}/d' CHANGES; else echo "$GOALKEEPER_TODO" >> CHANGES; fi
{say("complete")}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_three_lanes_whose_suite_binds_one_port_take_three_turns(owner):
    owner.commit({"test_calc.py": BINDS_A_PORT.format(port=free_port())})
    todos = [todo(name) for name in "abc"]
    owner.start(otherwise=f"{meeting(3)}; {FINISH_TODO}", todo=todos, agents=3, judged_by="agent", wall="off")

    status = owner.run()

    assert (status["spent"]["turns"], owner.events("lane_sent_back")) == (3, [])
    assert [verdict.get("flaky") for each in owner.events("lane_landed") for verdict in each["verdicts"]] == [None] * 3


@pytest.mark.parametrize("count", [6, 24])
def test_todos_that_each_add_a_line_to_one_file_all_land_in_two_turns_at_most(owner, count):
    owner.commit({"CHANGES": "Changes\n"})
    names = [f"t{number}" for number in range(count)]
    keys = {"check": [], "judged_by": "agent", "budget": {"turns": 100}}
    owner.start(otherwise=ADD_A_LINE, todo=[todo(name) for name in names], agents=3, **keys)

    owner.run()

    turns = Counter(event["todo"] for event in owner.events("attempt_started"))
    assert (max(turns.values()), owner.events("gate_opened")) == (2, [])
    assert sorted(owner.git("show", "goalkeeper/g:CHANGES").split()) == sorted(["Changes", *names])
