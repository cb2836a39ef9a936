"""What a hook with nothing to verify costs, as a whole process, against bare Python's start-up."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from control import GOALKEEPER, report, start_goal

RUNS = 40
MOST = 6


def seconds(argv: list[str], payload: dict[str, object], env: dict[str, str]) -> float:
    text, began = json.dumps(payload).encode(), time.perf_counter()
    subprocess.run(argv, input=text, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def measure(project: Path, env: dict[str, str]) -> bool:
    def hook(event: str, session: str, **fields: object) -> float:
        payload = {"session_id": session, "cwd": str(project), "tool_name": "Bash", **fields}
        return seconds([GOALKEEPER, "hook", "claude", event], payload, env)

    start_goal(project, env, 'objective = "Ship it."\n')
    hook("prompt", "attached", prompt="/goalkeeper")
    status = subprocess.run([GOALKEEPER, "status", "--json"], cwd=project, env=env, capture_output=True).stdout
    if json.loads(status)["spent"]["turns"] != 1:
        sys.exit("The session was not attached.")
    tool = {"command": "python -m pytest -q > log.txt"}
    # In turns, so that a change in the machine's load touches all alike.
    rounds = [
        (
            seconds([sys.executable, "-c", "pass"], {}, env),
            hook("stop", "other"),
            hook("before-tool", "attached", tool_input=tool),
            hook("after-tool", "attached", tool_input=tool),
        )
        for _ in range(RUNS)
    ]
    bare, other, before, after = (median(column) for column in zip(*rounds, strict=True))
    print(f"goalkeeper hook, median of {RUNS}; bare Python takes {bare * 1000:.1f} ms")
    met = [
        report(f"unattached: {other * 1000:.0f} ms", other / bare, "× bare Python", MOST),
        report(f"before-tool: {before * 1000:.0f} ms", before / bare, "× bare Python", MOST),
    ]
    print(f"  after-tool, which charges usage: {after * 1000:.0f} ms, {after / bare:.3g} × bare Python; no target")
    return all(met)


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="goalkeeper-bench-") as name:
        env = {"PATH": os.environ["PATH"], "HOME": name, "TMPDIR": name}  # the state folder is found as a user's is
        return 0 if measure(Path(name, "project"), env) else 1


if __name__ == "__main__":
    sys.exit(main())
