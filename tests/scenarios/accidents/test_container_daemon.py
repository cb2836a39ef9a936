"""A daemon looks up a check's paths outside the wall, as Docker does for `-v $PWD:/app`."""

import socketserver
import subprocess
import tempfile
import threading

import pytest

from support.owner import BIN, FIX_DOUBLE, FIX_NEGATE, need_wall

CLIENT = """\
import os, socket, sys
with socket.socket(socket.AF_UNIX) as daemon:
    daemon.connect(os.environ["DOCKER_HOST"].removeprefix("unix://"))
    daemon.sendall(os.getcwd().encode() + b"\\n")
    sys.exit(int(daemon.recv(8)))
"""


class RunTheTestsThere(socketserver.StreamRequestHandler):
    def handle(self):
        folder = self.rfile.readline().strip()
        tests = subprocess.run([BIN / "python", "-B", "-m", "unittest"], cwd=folder, capture_output=True)
        self.wfile.write(b"%d" % tests.returncode)


@pytest.fixture
def daemon():
    with (
        tempfile.TemporaryDirectory() as short,
        socketserver.UnixStreamServer(f"{short}/docker.sock", RunTheTestsThere) as server,
    ):
        threading.Thread(target=server.serve_forever).start()
        yield server.server_address
        server.shutdown()


@pytest.mark.parametrize("keys", [{}, {"agents": 1}], ids=["in_place", "worktree"])
def test_the_container_sees_the_turns_tree_and_not_the_owners(owner, daemon, keys):
    need_wall()
    owner.commit({"docker.py": CLIENT})
    owner.env["DOCKER_HOST"] = f"unix://{daemon}"
    check = [{"id": "tests", "run": "python docker.py"}]
    owner.start(FIX_DOUBLE, FIX_NEGATE, check=check, host={"writable": [daemon]}, **keys)

    status = owner.run()

    assert (status["assurance"], status["wall"]) == ("verified", "enforced")
    assert owner.grades() == ["activity", "progress"]
