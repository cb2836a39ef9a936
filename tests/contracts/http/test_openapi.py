"""schemathesis holds the server to its own description. `make fuzz-api` tries far more requests."""

import json
import os
import subprocess

import pytest

from support.offline import Offline
from support.owner import BIN, FIX_DOUBLE, say, todo

EXAMPLES = int(os.environ.get("API_EXAMPLES", "0"))
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Real ids, so that requests get past the lookup. The goal is not cancelled, and nothing waits.
CONFIGURATION = """
[parameters]
"path.project" = "{project}"
"path.goal" = "g"
"path.gate" = "ship"
"path.todo" = "b"
"path.name" = "spare"
"query.wait_s" = 0
"""


@pytest.mark.long
def test_no_request_causes_a_server_error_or_a_reply_that_is_not_described(owner):
    gate = {"id": "ship", "question": "Ship?", "blocks": ["b"]}
    agent = f"{FIX_DOUBLE}; {say('progress', summary='Half.', proposals=['Subtract.'])}"
    owner.start(agent, wall="off", check=[{"id": "no", "run": "false"}], todo=[todo("a"), todo("b")], gate=[gate])
    owner.run("--once", code=None)
    (owner.outbox / "schemathesis.toml").write_text(CONFIGURATION.format(project=owner.json("connect")["project_id"]))
    token = owner.json("token", "create", "--role", "owner", "--name", "fuzzer")["token"]
    owner("token", "create", "--role", "viewer", "--name", "spare")
    phases = "coverage,fuzzing" if EXAMPLES else "fuzzing"
    options = f"--checks {CHECKS} --phases {phases} --max-examples {EXAMPLES or 2}"
    options += " --seed 1 --no-shrink --suppress-health-check all --request-timeout 120 --warnings off"

    # With only loopback, since a made-up piece of evidence may be a URL, which the server would fetch.
    with Offline(owner.folder) as offline, (owner.outbox / "errors").open("w") as errors:
        serve = [BIN / "goalkeeper", "serve", "--port=0", "--rate=100k", "--json"]
        server = offline.popen(serve, owner.repo, owner.env, stdout=subprocess.PIPE, stderr=errors)
        description = json.loads(server.stdout.readline())["url"] + "/api/openapi.json"
        command = [BIN / "schemathesis", "run", description, "-H", f"Authorization: Bearer {token}", *options.split()]
        done = offline.run([*command, "--exclude-operation-id=cancel"], owner.outbox, timeout=3600)

    print(done.stdout)
    assert (owner.outbox / "errors").read_text() == ""
    assert done.returncode == 0, done.stderr
    owner("store", "check")
