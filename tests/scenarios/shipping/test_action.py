"""The GitHub Action's own steps, run as a runner would: each job has a new clone, and only the cache lasts."""

import re
import shlex
import shutil

import yaml

from support.owner import FIX_DOUBLE, FIX_NEGATE, HANG, UNITTEST, say
from support.tools import REPOSITORY

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
OBJECTIVE = '--Make it "work" $(touch owned) `touch owned`; touch owned'


def job(site, **inputs):
    """Gives the Action's outputs and its summary."""
    owner, temp, cache = site.owner, site.owner.folder / "temp", site.owner.folder / "cache"
    for folder in (owner.repo, temp):
        shutil.rmtree(folder, ignore_errors=True)
    temp.mkdir()
    owner("clone", "-q", "--depth=1", site.repo.clone_url, owner.repo, program=("git",), cwd=temp)
    given = {name: each.get("default") for name, each in ACTION["inputs"].items()} | inputs | {"token": site.hub.token}
    known = {f"inputs.{name}": value for name, value in given.items()} | {"runner.temp": str(temp)}
    owner.env |= {"RUNNER_TEMP": str(temp), "GITHUB_ACTION_PATH": str(REPOSITORY), "GITHUB_SERVER_URL": site.hub.url}
    owner.env |= {"GITHUB_OUTPUT": str(temp / "outputs"), "GITHUB_STEP_SUMMARY": str(temp / "summary")}
    owner.env |= {"GITHUB_API_URL": f"{site.hub.url}/api/v3", "GH_ENTERPRISE_TOKEN": ""}

    def filled(table):
        return {name: re.sub(r"\$\{\{ (\S+) }}", lambda found: known[found[1]], text) for name, text in table.items()}

    restore, run, save = (step for step in ACTION["runs"]["steps"] if "inputs.install" not in step.get("if", ""))
    if cache.exists():
        shutil.move(cache, filled(restore["with"])["path"])
    owner.env |= filled(run["env"])
    owner(run["run"], program=("bash", "-eo", "pipefail", "-c"))
    outputs = dict(line.split("=", 1) for line in (temp / "outputs").read_text().splitlines())
    known["steps.run.outputs.saved-at"] = outputs["saved-at"]
    assert filled(save["with"])["key"].startswith(filled(restore["with"])["restore-keys"])
    shutil.move(filled(save["with"])["path"], cache)
    return outputs, (temp / "summary").read_text()


def test_a_goal_that_runs_out_of_time_goes_on_in_the_next_job_and_becomes_a_pull_request(site):
    owner, ask = site.owner, say("ask", question="<b>Negate</b> too?")
    command = owner.agent(f"{FIX_DOUBLE}; {ask}", HANG)
    inputs = {"objective": OBJECTIVE, "check": UNITTEST, "args": f"--command {shlex.quote(command)}", "minutes": "1"}

    outputs, summary = job(site, **inputs)
    assert (outputs["state"], "&lt;b&gt;Negate" in summary) == ("needs_owner", True)
    site.repo.push("main", {"README": "The base has moved."})
    gate = re.search(r"gate approve (\S+)", summary)[1]
    assert job(site, **inputs | {"minutes": "0.05"}, approve=gate, note="Yes.")[0]["state"] == "active"
    owner.agent(otherwise=f"{FIX_NEGATE}; {say('complete')}")
    outputs, _ = job(site, **inputs)

    assert (outputs["state"], outputs["pull-request"]) == ("waiting", site.pull.url)
    assert all(fix in site.repo.read("calc.py", site.pull.branch) for fix in ("2 * n", "-n"))
    assert (site.pull.title.replace("\u2060", ""), list(owner.folder.rglob("owned"))) == (OBJECTIVE, [])


def test_no_step_puts_an_expression_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]

    assert (len(scripts), [script for script in scripts if "${{" in script]) == (2, [])
