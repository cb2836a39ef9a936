"""Small tasks and plans, and running a plan without its report."""

import io
import os
import sys
import sysconfig
import tarfile
import zipfile
from hashlib import sha256
from pathlib import Path

import tomlkit

from goalkeeper.experiment.one_trial import experiments_folder
from goalkeeper.experiment.plan_file import read_plan
from goalkeeper.experiment.records import TrialRecords
from goalkeeper.experiment.running import run_trials
from goalkeeper.runner.observer import Observer

DONE = "echo TASK COMPLETE"
FIRST, SECOND = "echo 'one = 1' > one.py", "echo 'two = 2' > two.py"
BOTH = f"{FIRST}; {SECOND}"
HARBOR = {
    "task.toml": 'schema_version = "1.4"\n[verifier]\ntimeout_sec = 120.0\n',
    "instruction.md": "<!-- a canary -->\n\nWrite /app/one.py and /app/two.py.",
    "environment/Dockerfile": "FROM python:3.12-slim\nWORKDIR /app\nCOPY check.sh kept.py ./\n",
    "environment/check.sh": (
        "echo 1..3; for name in kept one two; do\n"
        '  if [ -s $name.py ]; then echo "ok - $name"; else echo "not ok - $name"; failed=1; fi\n'
        "done; exit ${failed:-0}\n"
    ),
    "environment/kept.py": "kept = 0\n",
    "tests/test.sh": (
        "# the grader's secret\n"
        "case $(cat /app/kept.py /app/one.py /app/two.py | grep -c .) in 3) r=1;; 2) r=0.5;; *) r=0;; esac\n"
        "echo $r > /logs/verifier/reward.txt\n"
    ),
    "solution/solve.sh": f"cd /app; {BOTH}\n",
}
UNSOLVED = {"solution/solve.sh": None}  # half the work to try out, and all that is lost is drift


def write(folder, files):
    for path, content in files.items():
        if content is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content, encoding="utf-8")
    return folder


def harbor(folder, name="task", files=()):
    return write(folder / "tasks" / name, HARBOR | dict(files))


def plan_file(folder, agent=None, **keys):
    """Unless `keys` say otherwise: the Harbor tasks in the folder, and a shell script as the agent."""
    plan = {"harbor": [{"path": "tasks", "check": "sh check.sh"}], "budget": {"tokens": 1000}}
    if agent is not None:
        plan["host"] = {"command": f"sh {write(folder, {'agent.sh': agent}) / 'agent.sh'}"}
    if not (folder / "tasks").exists():
        harbor(folder, files=UNSOLVED)
    return write(folder, {"plan.toml": tomlkit.dumps(plan | keys)}) / "plan.toml"


def records_of(path, env):
    return TrialRecords(experiments_folder(env), read_plan(path))


def run(path, env):
    """The latest record of each arm."""
    trials = records_of(path, env)
    run_trials(trials, env, Observer(), lambda _: None)
    return {record.arm: record for record in trials.records()}


def log_of(record, path, env):
    return (records_of(path, env).folder_of(record) / "log.txt").read_text()


_BACKEND = """\
import os

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(f"{folder}/acme.dist-info")
    with open("PKG-INFO") as info, open(f"{folder}/acme.dist-info/METADATA", "w") as metadata:
        metadata.write(info.read())
    return "acme.dist-info"
"""


def publish(index, version, files):
    """A source archive of the package `acme`, in a folder for pip's --find-links. Gives its hash."""
    index.mkdir(exist_ok=True)
    building = {
        "PKG-INFO": f"Metadata-Version: 2.1\nName: acme\nVersion: {version}\n",
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": _BACKEND,
    }
    with tarfile.open(index / f"acme-{version}.tar.gz", "w:gz") as archive:
        for path, content in (building | files).items():
            entry = tarfile.TarInfo(f"acme-{version}/{path}")
            entry.size = len(content.encode())
            archive.addfile(entry, io.BytesIO(content.encode()))
    return sha256((index / f"acme-{version}.tar.gz").read_bytes()).hexdigest()


def publish_test_tools(index):
    """A wheel, `tools`, that lends this environment's pytest."""
    with zipfile.ZipFile(index / "tools-1-py3-none-any.whl", "w") as wheel:
        plugins_off = "import os; os.environ['PYTEST_DISABLE_PLUGIN_AUTOLOAD'] = '1'"
        wheel.writestr("tools.pth", f"{sysconfig.get_path('purelib')}\n{plugins_off}\n")
        wheel.writestr("tools-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tools\nVersion: 1\n")
        wheel.writestr("tools-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tools-1.dist-info/RECORD", "")


if __name__ == "__main__":
    run(Path(sys.argv[1]), os.environ)
