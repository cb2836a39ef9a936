"""`goalkeeper attach` on a pseudo-terminal, with a small program in the host's place."""

import json
import sys
import termios
from functools import partial

from scenarios.attached.sessions import Terminal
from support.owner import need_wall

HOST = """\
import contextlib, fcntl, json, os, select, signal, subprocess, sys, termios

def hook(event, **fields):
    argv = [sys.executable, "-m", "goalkeeper", "hook", "codex", event, "--given"]
    call = json.dumps({"session_id": "s", **fields})
    return subprocess.run(argv, input=call, text=True, capture_output=True).stdout

signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"columns %d" % os.get_terminal_size().columns))
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted"))
print(hook("prompt", prompt="/goalkeeper other"), flush=True)
hook("prompt", prompt="Go.")
print("ready", sys.argv[-2:], os.get_terminal_size().columns, flush=True)
# A signal that comes just before a read blocks is handled only after it, so no wait is long.
while not select.select([0], [], [], 0.05)[0]:
    pass
print("heard", input(), flush=True)
with contextlib.suppress(OSError), open("/dev/tty", "wb") as terminal:
    for byte in b"injected\\n":
        fcntl.ioctl(terminal, termios.TIOCSTI, bytes([byte]))
while True:
    hook("before-tool", tool_name="Bash", tool_input={"command": "true"})
"""


def test_the_terminal_works_and_an_agent_that_will_not_stop_is_ended(owner):
    need_wall()
    owner.start()
    (programs := owner.folder / "bin").mkdir()
    (programs / "codex").write_text(f"#!{sys.executable}\n{HOST}")
    (programs / "codex").chmod(0o755)
    env = {"PATH": f"{programs}:{owner.env['PATH']}"}
    refused = owner("attach", "codex", "--json", code=2, env=env)
    assert json.loads(refused.stdout)["error"]["code"] == "no_terminal"

    start = partial(owner.spawn, "attach", "codex", "--", "--json", "-g", env=env, start_new_session=False)
    terminal = Terminal(start)
    terminal.until("ready ['--json', '-g'] 120")
    assert "holds no other" in terminal.shown
    terminal.resize(30, 77)
    terminal.until("columns 77")
    terminal.press("\x03")
    terminal.until("interrupted")
    owner("goal", "pause")
    terminal.press("hello\r")
    terminal.until("heard hello")

    assert terminal.exit_code() == 3
    assert "went on after it was told to stop" in terminal.shown
    modes = termios.tcgetattr(terminal.inner)
    assert modes[3] & termios.ICANON
    terminal.press("next\r")
    with open(terminal.inner, closefd=False) as shell:
        assert shell.readline() == "next\n"
    assert owner.json("todo", "list")[0]["state"] != "claimed"
