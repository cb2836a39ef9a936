import os
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest

from goalkeeper.sandbox.level import self_test
from goalkeeper.sandbox.process import Command, run
from goalkeeper.sandbox.wall import Wall
from support.tools import unavailable


class Result(NamedTuple):
    code: int
    stopped: bool
    out: str
    err: str


@pytest.fixture
def make_wall(tmp_path_factory):
    if reason := self_test():
        unavailable(reason)
    return lambda **paths: Wall(**{"tmp": tmp_path_factory.mktemp("private"), **paths})


@pytest.fixture(params=["walled", "bare"])
def any_wall(request, tmp_path):
    return request.getfixturevalue("make_wall")(writable=(tmp_path,)) if request.param == "walled" else None


@pytest.fixture
def marker():
    return uuid.uuid4().hex


@pytest.fixture
def sh(tmp_path, marker):
    """Runs a shell script or an argv. `stop_when` is given the output so far."""

    def sh(script, wall, *, cwd=tmp_path, env=None, stdin=b"", stop_when=lambda out: False):
        argv = ("sh", "-c", script) if isinstance(script, str) else tuple(map(str, script))
        command = Command(argv, cwd, {"PATH": os.environ["PATH"], **(env or {})}, marker, stdin)
        out, err = bytearray(), bytearray()
        ended = run(command, wall, on_stdout=out.extend, on_stderr=err.extend, should_stop=lambda: stop_when(out))
        return Result(ended.code, ended.stopped, os.fsdecode(bytes(out)), os.fsdecode(bytes(err)))

    return sh


@pytest.fixture
def in_real_tmp():
    """Makes top-level folders of the real /tmp. Their paths are short enough for sockets."""
    made = []

    def make(prefix="gk-"):
        made.append(Path(tempfile.mkdtemp(prefix=prefix, dir="/tmp")))
        return made[-1]

    yield make
    for folder in made:
        shutil.rmtree(folder)
