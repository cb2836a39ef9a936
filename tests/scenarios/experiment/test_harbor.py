"""Harbor's task folders."""

import json

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.experiment.one_trial import lab_for
from goalkeeper.experiment.plan_file import read_plan
from goalkeeper.experiment.tasks import harbor_format
from goalkeeper.experiment.tasks.harbor import HarborTask
from goalkeeper.runner.observer import Observer
from scenarios.experiment.making import BOTH, HARBOR, harbor, plan_file
from support.owner import need_wall

DOCKERFILE = "environment/Dockerfile"


@pytest.fixture
def made(owner):
    need_wall()
    with lab_for(read_plan(None, {"host": {"name": "codex"}}), owner.env, Observer()) as lab:

        def make(files, **keys):
            harbor(owner.folder, files=files)
            (spec,) = read_plan(plan_file(owner.folder, "", harbor=[{"path": "tasks", **keys}])).tasks
            return HarborTask(spec, lab), lab.workspace

        yield make


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({DOCKERFILE: "FROM ubuntu:24.04\nRUN pip install \\\n  numpy"}, "`RUN pip install numpy`"),
        ({DOCKERFILE: "FROM acme/tools:1\nWORKDIR /app"}, "`FROM acme/tools:1`"),
        ({DOCKERFILE: "FROM debian\nWORKDIR /app\nCOPY kept.py /etc/"}, "/etc/kept.py, outside"),
        ({DOCKERFILE: "FROM debian\nWORKDIR /app\nCOPY --from=build /a ."}, "`COPY --from"),
        ({DOCKERFILE: "FROM debian"}, "no working folder"),
        ({"environment/docker-compose.yaml": ""}, "services in docker-compose.yaml"),
        ({"task.toml": '[environment]\ndocker_image = "acme/task"'}, "the image acme/task"),
        ({"task.toml": "[environment]\ngpus = 1"}, "environment.gpus"),
        ({"task.toml": "[environment]\nallow_internet = false"}, "network"),
        ({"task.toml": '[agent]\nnetwork_mode = "no-network"'}, "network"),
        ({"task.toml": '[[steps]]\nname = "one"'}, "several steps"),
        ({"task.toml": '[verifier]\nenvironment_mode = "separate"'}, "an image of its own"),
        ({"tests/test.sh": "# no sudo here\ncd /app && apt-get update"}, "tests/test.sh runs apt-get"),
    ],
)
def test_a_task_that_needs_a_container_is_refused_with_the_reason(tmp_path, files, reason):
    with pytest.raises(BadInput, match=f"needs a container: .*{reason}"):
        harbor_format.read(harbor(tmp_path, files=files))


@pytest.mark.parametrize(
    "files",
    [{"task.toml": "["}, {"task.toml": "verifier = 1"}, {"tests/test.sh": None}, {"environment/kept.py": None}],
)
def test_a_broken_folder_is_named(tmp_path, files):
    with pytest.raises(BadInput, match="tasks/task cannot be read"):
        harbor_format.read(harbor(tmp_path, files=files))


def test_a_folder_with_tasks_that_need_a_container_names_the_others_for_the_plan(tmp_path):
    harbor(tmp_path, "a")
    harbor(tmp_path, "b", {"task.toml": "[environment]\ngpus = 1"})
    harbor(tmp_path, "c", {"task.toml": '[verifier]\ntimeout_sec = "60"'})
    with pytest.raises(BadInput, match="1 of the 3 tasks") as error:
        read_plan(plan_file(tmp_path, "true"))
    usable = json.loads(error.value.hint.partition(": ")[2])

    assert [task.name for task in read_plan(plan_file(tmp_path, "true", harbor=[{"path": usable}])).tasks] == ["a", "c"]


def test_the_containers_paths_become_the_trials(made):
    task, workspace = made(
        {
            DOCKERFILE: 'from ubuntu\nENV DATA=/app/in MODE="a b"\nworkdir /app\nCOPY ["*.py", "."]\nCOPY data in',
            "environment/data/where.txt": "/app/in, (/app) /apple /srv/app ./app https://example.com/app /app.",
            "task.toml": '[verifier]\nenv = { FULL = "${UNSET:-1}" }',
            "tests/full.sh": 'echo "{\\"speed\\": 0, \\"reward\\": $FULL}"',
            "tests/test.sh": '[ -e "$DATA/../two.py" ] || FULL=0.25; sh /tests/full.sh > /logs/verifier/reward.json',
        }
    )
    task.set_up(workspace)

    assert task.objective == f"Write {workspace}/one.py and {workspace}/two.py."
    assert task.variables == {"DATA": f"{workspace}/in", "MODE": "a b"}
    assert (workspace / "in/where.txt").read_text() == (
        f"{workspace}/in, ({workspace}) /apple /srv/app ./app https://example.com/app {workspace}."
    )
    assert (task.reference, task.grade(workspace).reward) == ({"one.py", "two.py"}, 0.25)


def test_with_a_stock_image_and_no_dockerfile_the_environment_is_the_workspace(made):
    settings = '[environment]\ndocker_image = "python:3.13"\nworkdir = "/app"'
    task, workspace = made({DOCKERFILE: None, "solution/solve.sh": None, "task.toml": settings})
    task.set_up(workspace)

    assert ({file.name for file in workspace.iterdir()}, task.reference) == ({"check.sh", "kept.py"}, None)


@pytest.mark.parametrize(
    ("files", "keys", "why"),
    [
        ({"tests/test.sh": f"{BOTH}\n{HARBOR['tests/test.sh']}"}, {}, "it passes untouched"),
        ({"tests/test.sh": "echo nan > /logs/verifier/reward.txt"}, {}, "wrote no reward"),
        ({"solution/solve.sh": "true"}, {}, "its solution does not pass"),
        ({}, {"check": "true"}, "would prove nothing"),
        ({}, {"check": "sh chekc.sh"}, "fails even with its solution"),
        ({"tests/test.sh": "cat one.py | wc -c > /logs/verifier/reward.txt"}, {}, "must run from 0 to 1"),
        ({"instruction.md": ""}, {}, "instruction of the task task is empty"),
    ],
)
def test_a_task_that_could_tell_nothing_is_refused(made, files, keys, why):
    with pytest.raises(BadInput, match=why):
        made(files, **keys)
