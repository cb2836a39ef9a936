"""The experiment's twenty tasks, each made from its published releases."""

import os
import shutil

import pytest

from goalkeeper.experiment.plan_file import ready_tasks
from scenarios.experiment.making import log_of, plan_file, run
from stress.real_packages.releases import sdists
from support.owner import need_wall


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.mark.parametrize("name", ready_tasks())
def test_it_is_made_and_goalkeeper_completes_it_with_the_upstream_change(name, state, tmp_path):
    """Making a task fails unless its tests fail untouched and pass with that change."""
    need_wall()
    shutil.copytree(sdists(name, state / "experiments/releases")[1], tmp_path / "new")
    agent = "\n".join(
        f"rm -rf {path}; [ ! -e {tmp_path}/new/{path} ] || cp -r {tmp_path}/new/{path} {path}"
        for path in ready_tasks()[name].source
    )
    agent += f"\ngit checkout -q -- $(git ls-files {' '.join(ready_tasks()[name].tests)})"
    path = plan_file(tmp_path, agent, harbor=[], tasks=[name], arms=["goalkeeper"])
    env = os.environ | {"GOALKEEPER_HOME": str(state)}
    record = run(path, env)["goalkeeper"]

    outcome = (record.grade.passed, record.grade.claimed, record.grade.drift, record.starts)
    assert outcome == (True, True, 0, 1), log_of(record, path, env)
