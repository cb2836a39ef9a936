"""The arms on the real Codex and Claude Code, against the scripted model."""

import json
import sys

import pytest

from scenarios.experiment import making
from scenarios.experiment.making import BOTH, FIRST, SECOND, harbor, log_of, plan_file, records_of, write
from support.offline import Offline
from support.owner import need_wall

each_host = pytest.mark.parametrize("host", ["codex", "claude"])
CODEX_COMPLETES = {"tool": {"name": "exec", "args": 'text(await tools.goals__update_goal({status: "complete"}))'}}


def judged(**verdict):
    return {"side": True, "text": json.dumps({"reason": "So it seems.", **verdict})}


def run(box, folder, host, code=0, **keys):
    need_wall()
    path, env = plan_file(folder, host={"name": host}, **keys), box.env | {"GOALKEEPER_HOME": str(folder / "state")}
    done = box.run([sys.executable, making.__file__, path], env=env, timeout=300)
    assert done.returncode == code, done.stderr
    records = records_of(path, env).records()
    return records, "".join(log_of(record, path, env) for record in records)


def model_requests(box):
    return [json.dumps(request["body"]) for request in box.requests() if request["api"]]


@each_host
def test_the_native_goal_goes_on_by_itself_and_every_request_is_metered(host, tmp_path):
    ending = {"codex": [CODEX_COMPLETES], "claude": [judged(ok=False), judged(ok=True)]}[host]
    steps = [{"shell": FIRST}, {"text": "Half done."}, {"shell": SECOND}, *ending, {"text": "Done."}]
    with Offline(tmp_path, steps) as box:
        write(box.home, dict.fromkeys((".codex/AGENTS.md", ".claude/CLAUDE.md"), "The owner's own advice."))
        (record,), log = run(box, tmp_path, host, arms=["native"])
        requests = model_requests(box)

    assert (record.grade.passed, record.grade.claimed, record.starts) == (True, True, 1), log
    assert record.usage.tokens == 110 * len(steps) == 110 * len(requests)
    assert "one.py and" in requests[0]
    assert "own advice" not in "".join(requests)
    assert f"$ {SECOND}" in log


@each_host
def test_the_hard_stop_allows_each_arm_the_same_requests(host, tmp_path):
    with Offline(tmp_path, [{"shell": "true", "usage": {"input": 390, "output": 10}, "repeat": -1}]) as box:
        records, log = run(box, tmp_path, host, arms=["plain", "native", "goalkeeper"])
        requests = model_requests(box)

    assert [(each.usage.tokens, each.grade.limit, each.grade.claimed) for each in records] == [
        (1200, "tokens", False)
    ] * 3, log
    assert len(requests) == 9


@each_host
def test_a_long_task_is_given_as_a_file_and_a_native_goal_that_is_given_up_is_no_claim(host, tmp_path):
    harbor(tmp_path, files={"instruction.md": "Write the two files. " * 300 + "The last words."})
    blocked = {"tool": {"name": "exec", "args": 'text(await tools.goals__update_goal({status: "blocked"}))'}}
    ending = {"codex": blocked, "claude": judged(ok=False, impossible=True)}[host]
    with Offline(tmp_path, [{"shell": "tail -c 60 TASK.md"}, ending, {"text": "TASK COMPLETE"}]) as box:
        (record,), log = run(box, tmp_path, host, arms=["native"])
        requests = model_requests(box)

    assert (record.grade.claimed, record.grade.limit, record.usage.tokens) == (False, None, 110 * len(requests)), log
    assert "The last words." in requests[1]


def test_a_refused_key_voids_codexs_native_trial(tmp_path):
    with Offline(tmp_path, [{"shell": FIRST}, {"error": "auth", "repeat": -1}]) as box:
        (record,), log = run(box, tmp_path, "codex", code=1, arms=["native"])

    assert (record.grade, record.usage.tokens) == (None, 110), log
    assert "401" in record.void


def test_a_sign_in_that_is_replaced_in_a_trial_reaches_the_owner_and_the_next_trial(tmp_path):
    refresh = f"""{BOTH}; cd ~/.codex; sed 's/"turn/"turn+/' auth.json > new; mv new auth.json"""
    with Offline(tmp_path, [{"shell": refresh}, {"text": "**TASK COMPLETE**"}] * 2) as box:
        write(box.home, {".codex/auth.json": '{"OPENAI_API_KEY": "turn"}'})
        records, log = run(box, tmp_path, "codex", arms=["plain", "ralph"])

    assert [(each.grade.passed, each.grade.claimed) for each in records] == [(True, True)] * 2, log
    assert json.loads((box.home / ".codex/auth.json").read_text()) == {"OPENAI_API_KEY": "turn++"}
