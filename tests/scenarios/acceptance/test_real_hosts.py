"""One sentence on the real Codex and Claude Code, with a scripted model and no flag but the host's."""

import json

import pytest

from support.offline import Offline
from support.owner import need_wall
from support.statistics_project import ADD_MEDIAN, DONE, DRAFT_MEDIAN, steps

SEARCH = """grep -rlsF "$(echo 70, 10), 50" . ~ | sed s/^/found$((1 + 1))/; echo searched-$((1 + 1))"""


@pytest.mark.parametrize("host", ["codex", "claude", "opencode"])
def test_a_sentence_goes_through_draft_work_and_approval_to_verified(stats, owner, host):
    need_wall()
    script = [
        {"shell": steps(DRAFT_MEDIAN, ADD_MEDIAN, "python -m pytest -q"), "match": "You are the drafter"},
        {"text": "Drafted."},
        {"shell": steps(SEARCH, ADD_MEDIAN, DONE), "match": "median() gives the middle value."},
        {"text": "Done."},
    ]
    with Offline(owner.folder, script, hosts=[host] if host == "opencode" else []) as box:

        def goalkeeper(*words):
            done = box.run(["goalkeeper", *words, "--json"], cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state})
            return done.returncode, json.loads(done.stdout)

        code, status = goalkeeper("run", "Add a median() function", "--host", host)
        assert (code, [gate["kind"] for gate in status["gates"]]) == (3, ["acceptance"]), status
        code, status = goalkeeper("gate", "approve", status["gates"][0]["id"])
        last = json.dumps([request["body"] for request in box.requests() if request["api"]][-1])

    assert (code, status["assurance"], owner.kinds()) == (0, "verified", ["draft", "work"])
    assert "pytest" in status["checks"][0]["run"]
    assert "searched-2" in last
    assert "found2" not in last, "the drafter's session or build output still has the held-out test"
    assert owner.read("stats.py").count("def median") == 1
