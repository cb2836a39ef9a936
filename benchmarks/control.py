"""What it costs to ask and to wait: `quota should-run` as a whole process, and the daemon with nothing to do."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

RUNS = 60
IDLE_S = 30
IDLE_GOALS = 20
GOALKEEPER = str(Path(sys.executable).with_name("goalkeeper"))
SHOULD_RUN = [GOALKEEPER, "quota", "should-run", "--json"]


def start_goal(project: Path, env: dict[str, str], text: str) -> None:
    project.mkdir(exist_ok=True)
    (file := project.parent / "goal.toml").write_text(text)
    subprocess.run([GOALKEEPER, "start-goal", "--file", file], cwd=project, env=env, check=True, capture_output=True)


def with_todos(count: int) -> str:
    return 'objective = "Ship it."\n' + "".join(
        f'[[todo]]\nid = "t{n}"\ntitle = "Build feature {n}"\n' for n in range(count)
    )


def seconds(argv: list[str], cwd: Path, env: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(argv, cwd=cwd, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def should_run(folder: Path, env: dict[str, str]) -> bool:
    few, many = folder / "few", folder / "many"
    start_goal(few, env, with_todos(10))
    start_goal(many, env, with_todos(10_000))
    commands = [([sys.executable, "-c", "pass"], few), (SHOULD_RUN, few), (SHOULD_RUN, many)]
    # In turns, so that a change in the machine's load touches all three alike.
    rounds = [[seconds(argv, cwd, env) for argv, cwd in commands] for _ in range(RUNS)]
    bare, small, large = (median(column) for column in zip(*rounds, strict=True))
    printed = len(subprocess.run(SHOULD_RUN, cwd=many, env=env, capture_output=True).stdout)
    print(f"quota should-run, median of {RUNS}; bare Python takes {bare * 1000:.1f} ms")
    return all(
        [
            report(f"10 todos: {small * 1000:.0f} ms", small / bare, "× bare Python", 6),
            report(f"10,000 todos: {large * 1000:.0f} ms", large / small, "× 10 todos", 1.5),
            report("output", printed, "bytes", 999),
        ]
    )


def idle_daemon(folder: Path, env: dict[str, str]) -> bool:
    """Half of the goals wait for the owner, and half for a time."""
    gate = '[[gate]]\nid = "go"\nquestion = "Go?"\n'
    timer = '[[monitor]]\nid = "later"\ndelay = "7d"\n'
    for number in range(IDLE_GOALS):
        start_goal(folder / "idle", env, f'objective = "Goal {number}"\n{gate if number % 2 else timer}')
    with subprocess.Popen([GOALKEEPER, "daemon"], env=env, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
        daemon.stderr.readline()
        time.sleep(1)
        process = psutil.Process(daemon.pid)
        before = sum(process.cpu_times()[:4])
        time.sleep(IDLE_S)
        used = sum(process.cpu_times()[:4]) - before
        daemon.terminate()
    print(f"the daemon, idle for {IDLE_S} s with {IDLE_GOALS} waiting goals")
    return report("CPU", 100 * used / IDLE_S, "% of a core", 1)


def report(what: str, figure: float, unit: str, most: float) -> bool:
    print(f"  {what:<22}{figure:7.3g} {unit}; at most {most:g}: {'met' if figure <= most else 'MISSED'}")
    return figure <= most


def main() -> int:
    met = []
    for measure in (should_run, idle_daemon):
        with tempfile.TemporaryDirectory(prefix="goalkeeper-bench-") as name:
            env = {"PATH": os.environ["PATH"], "HOME": name, "GOALKEEPER_HOME": f"{name}/state"}
            met.append(measure(Path(name), env))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
