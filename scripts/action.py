"""One job of the GitHub Action: take the goal up, drive it while there is work and time, and put it away again.

The inputs arrive in variables and leave as arguments, so no shell reads them.
"""

import html
import json
import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

TEMP = Path(os.environ["RUNNER_TEMP"])
KEPT = TEMP / "goalkeeper"  # what the cache carries from job to job
INPUTS = {name[6:].lower(): value for name, value in os.environ.items() if name.startswith("INPUT_")}
GOAL = f"--goal-id={INPUTS['goal_id']}"
REFS = ("refs/goalkeeper/", "refs/heads/goalkeeper/")
ORDINARY_ENDS = (0, 3, 4, 5, 130)  # complete, a question, the budget, more to do, and out of time
_OF_THE_RUNNER = ("INPUT_", "GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")


def environment():
    """Git gets the token from a variable that the agent is not given, so it is in no file."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_OF_THE_RUNNER)}
    count = int(env.get("GIT_CONFIG_COUNT", 0))
    return env | {
        "GOALKEEPER_HOME": str(KEPT / "state"),
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": f"credential.{env['GITHUB_SERVER_URL']}.helper",
        f"GIT_CONFIG_VALUE_{count}": '!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f',
    }


def git(*words, text=None, check=True):
    done = subprocess.run(
        ["git", *words], env=environment(), input=text, text=True, stdout=subprocess.PIPE, check=check
    )
    return done.stdout.strip()


def goalkeeper(*words, deadline=None):
    """Gives the exit code and the output. At the deadline it is interrupted, which loses nothing."""
    program = shutil.which("goalkeeper", path=TEMP / "goalkeeper-program" / "bin") or "goalkeeper"
    with subprocess.Popen([program, *words], env=environment(), stdout=subprocess.PIPE, text=True) as process:
        try:
            output, _ = process.communicate(timeout=deadline and max(deadline - time.monotonic(), 0))
        except (subprocess.TimeoutExpired, KeyboardInterrupt):  # the runner interrupts a job that is cancelled
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate()
            return 130, output
    return process.returncode, output


def take_up(git_dir):
    """A goal's commits and the project's identity are in the clone, which each job makes anew."""
    if git("rev-parse", "--is-shallow-repository") == "true":
        git("fetch", "--quiet", "--unshallow")
    if not git("config", "user.email", check=False):
        git("config", "user.name", "github-actions[bot]")
        git("config", "user.email", "41898282+github-actions[bot]@users.noreply.github.com")
    if (KEPT / "refs").exists():
        shutil.copytree(KEPT / "git", git_dir, dirs_exist_ok=True, copy_function=copy_if_missing)
        git("update-ref", "--stdin", text=(KEPT / "refs").read_text())


def copy_if_missing(source, target):
    if not os.path.exists(target):
        shutil.copy2(source, target)


def put_away(git_dir):
    """The clone's settings stay behind, since they may hold a credential."""
    shutil.rmtree(KEPT / "git", ignore_errors=True)
    shutil.copytree(git_dir / "objects", KEPT / "git" / "objects")
    shutil.copy2(git_dir / "goalkeeper.json", KEPT / "git")
    updates = git("for-each-ref", "--format=update %(refname) %(objectname)", *REFS)
    (KEPT / "refs").write_text(updates and f"{updates}\n")
    set_output("saved-at", time.time_ns())


def drive():
    """A runner costs money while it waits, so the job ends as soon as there is no turn to take."""
    deadline, turns = time.monotonic() + 60 * float(INPUTS["minutes"]), None
    for answer in ("approve", "reject"):
        note = [f"--note={INPUTS['note']}"] * bool(INPUTS["note"])
        if INPUTS[answer] and (code := goalkeeper("gate", answer, GOAL, *note, "--", INPUTS[answer])[0]):
            return code
    flags = [GOAL, "--worktree", "--once", "--json", *shlex.split(INPUTS["args"])]
    flags += ["--pr"] * (INPUTS["pr"] == "true") + [f"--check={INPUTS['check']}"] * bool(INPUTS["check"])
    while True:
        code, output = goalkeeper("run", *flags, "--", INPUTS["objective"], deadline=deadline)
        status = json.loads(output or "{}")
        if error := code != 130 and status.get("error"):
            print(error["message"], error["hint"], file=sys.stderr)
            return code
        if code != 5 or status["state"] != "active" or status["spent"]["turns"] == turns:
            return 0 if code in ORDINARY_ENDS else code
        turns = status["spent"]["turns"]


def report():
    code, output = goalkeeper("status", GOAL, "--json")
    if code == 0:
        status = json.loads(output)
        set_output("state", status["state"])
        set_output("pull-request", status["pull_request"] or "")
        screens = [goalkeeper("status", GOAL)[1], goalkeeper("gate", "list", GOAL)[1] if status["gates"] else ""]
        with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
            summary.writelines(f"<pre>{html.escape(screen)}</pre>\n" for screen in screens if screen)


def set_output(name, value):
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"{name}={''.join(str(value).split())}\n")


def main():
    git_dir, resume = Path(git("rev-parse", "--absolute-git-dir")), secrets.token_hex(16)
    take_up(git_dir)
    print(f"::stop-commands::{resume}", file=sys.stderr, flush=True)  # the log shows what agents wrote
    try:
        return drive()
    finally:
        if (git_dir / "goalkeeper.json").exists():
            report()
            put_away(git_dir)
        print(f"::{resume}::", file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main())
