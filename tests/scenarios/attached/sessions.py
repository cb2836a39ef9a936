"""Host sessions for the tests: one that only sends a host's hook calls, and the real hosts with hooks installed."""

import fcntl
import io
import json
import os
import re
import select
import struct
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from goalkeeper.cli.main import main
from support.mock_model import offered_tools
from support.offline import Offline
from support.owner import BIN

# The agent learns the path from its brief. A scripted model cannot, so it finds the folder.
RESULT = '"$(echo "$TURNS"/gk-turn-*)/result.json"'


class Hooks:
    """The calls of one session, made in this process."""

    def __init__(self, owner, session="A", host="claude"):
        self.owner, self.session, self.host = owner, session, host
        (owner.folder / "tmp").mkdir(exist_ok=True)

    def __call__(self, event, env=(), **fields):
        key = "conversation_id" if self.host == "cursor" else "session_id"
        return self.raw(event, json.dumps({key: self.session, "cwd": str(self.owner.repo), **fields}).encode(), env)

    def raw(self, event, payload, env=()):
        out = io.TextIOWrapper(io.BytesIO())
        with (
            mock.patch.dict(os.environ, self.owner.env | dict(env), clear=True),
            mock.patch.multiple(sys, stdin=io.TextIOWrapper(io.BytesIO(payload)), stdout=out),
            mock.patch("tempfile.tempdir", str(self.owner.folder / "tmp")),
            mock.patch("goalkeeper.attached.conversation.FLUSH_S", 0),
        ):
            assert main(["hook", self.host, event]) == 0
        return json.loads(out.buffer.getvalue() or "{}")

    def type(self, prompt):
        return self("prompt", prompt=prompt)

    def attach(self):
        reply = self.type("/goalkeeper")
        self.result = Path(re.search(r"/\S+/result\.json", context(reply))[0])
        return reply

    def work(self, command):
        assert self("before-tool", tool_name="Bash", tool_input={"command": command}) == {}
        self.owner.shell(command)
        return self("after-tool")

    def stop(self, outcome=None):
        if outcome:
            self.result.write_text(json.dumps({"outcome": outcome, "question": "Which?"}))
        return self("stop")

    def denial(self, tool, **given):
        reply = self("before-tool", tool_name=tool, tool_input=given)
        return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")


def context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def usage(k):
    return {"input": 1000 * k, "cache_read": 20000 * k, "cache_write": 300 * k, "output": 40 * k}


@contextmanager
def real_host(owner, steps):
    with Offline(owner.folder, steps) as box:
        (turns := owner.folder / "turns").mkdir()
        box.env |= {"GOALKEEPER_HOME": str(owner.state), "TMPDIR": str(turns), "TURNS": str(turns)}
        yield box


def converse(box, owner, host, *options):
    """Install the hooks, and type the skill's name."""
    installed = box.run([BIN / "goalkeeper", "workflow-skills", "--install", "--host", host])
    assert installed.returncode == 0, installed.stdout + installed.stderr
    argv = {
        "claude": ["claude", "--allowedTools=Bash,Edit,Write,Read", *options, "--print", "/goalkeeper"],
        "codex": ["codex", "exec", "--sandbox=danger-full-access", *options, "$goalkeeper"],
    }
    return box.run(argv[host], cwd=owner.repo, timeout=90)


def asked(box):
    """The text of each request that the model got, less titles and the like."""
    return [json.dumps(each["body"]) for each in box.requests() if each["api"] and offered_tools(each["body"])]


class Terminal:
    """A user's terminal, with a program in it."""

    def __init__(self, start):
        self.outer, self.inner = os.openpty()
        self.resize(40, 120)
        self.shown = ""

        def take_terminal():
            os.setsid()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        self.process = start(stdin=self.inner, stdout=self.inner, stderr=self.inner, preexec_fn=take_terminal)

    def resize(self, rows, columns):
        fcntl.ioctl(self.outer, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys):
        os.write(self.outer, keys.encode())

    def until(self, condition, timeout_s=30):
        """A text on the screen, whatever its spacing, or a function."""
        deadline = time.monotonic() + timeout_s
        while not (condition() if callable(condition) else condition.replace(" ", "") in self.text):
            assert "Traceback" not in self.shown, self.shown[-1200:]
            assert time.monotonic() < deadline, self.text[-1400:]
            if select.select([self.outer], [], [], 0.1)[0]:
                self.shown += (chunk := os.read(self.outer, 65536).decode(errors="replace"))
                if "\x1b[6n" in chunk:
                    self.press("\x1b[1;1R")

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]|\s", "", self.shown)

    def exit_code(self):
        self.until(lambda: self.process.poll() is not None)
        return self.process.returncode
