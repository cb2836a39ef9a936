"""The JSON API does what the command line does."""

from concurrent.futures import ThreadPoolExecutor

from support.owner import SOLVE, UNITTEST, say, todo, wait_for
from support.serving import serving, spawned

NO_CHECKS = {"check": [], "wall": "off"}


class Goal:
    """A goal's routes, as one caller."""

    def __init__(self, server, role="owner", **token):
        self.client = server.client(role, **token)
        [project] = self.client.get("/api/projects").json()
        self.project = f"/api/projects/{project['id']}"

    def get(self, path="", status=200, **query):
        return self._read(self.client.get(f"{self.project}/goals/g{path}", params=query), status)

    def post(self, path, status=200, key=None, **body):
        headers = {"Idempotency-Key": key} if key else {}
        return self._read(self.client.post(f"{self.project}/goals/g{path}", json=body, headers=headers), status)

    def _read(self, reply, status):
        assert reply.status_code == status, reply.text
        return reply.json() if status == 200 else reply.json()["error"]


def test_reading_gives_what_the_command_line_gives(owner, server):
    owner.start(f"{SOLVE}; {say('complete', summary='Done.', proposals=['Add subtraction.'])}", wall="off")
    owner.run()
    goal = Goal(server, "viewer")
    commands = {
        "": "status",
        "/todos": "todo list",
        "/gates": "gate list",
        "/checks": "check list",
        "/pins": "goal pins",
        "/turns/1": "turn 1",
        "/evidence": "evidence list",
        "/progress": "progress",
        "/monitors": "monitor list",
        "/proposals": "proposal list",
        "/review-package": "review-package",
        "/versions": "goal log",
        "/versions/1": "goal show",
        "/cost": "cost -g g",
        "/drift": "drift",
        "/metrics": "metrics",
        "/should-run": "quota should-run",
    }

    for path, command in commands.items():
        assert goal.get(path) == owner.json(*command.split(), code=None), path
    [listed] = goal.client.get("/api/goals").json()
    assert (listed["goal"], listed["state"], listed["assurance"]) == ("g", "complete", "verified")
    assert goal.project.endswith(listed["project_id"])
    assert goal.client.get("/api/goals?state=active&state=paused").json() == []
    assert [entry["seq"] for entry in goal.get("/history", after=2, limit=3)] == [3, 4, 5]


def test_a_custom_runner_completes_a_goal_and_only_the_checks_decide(owner, server):
    owner.start(wall="off")
    robot = Goal(server, "agent", name="robot")

    assert robot.get("/should-run")["decision"] == "run"
    lease = robot.post("/claim", key="first")["lease"]
    assert robot.post("/claim", key="first")["lease"] == lease
    assert robot.post("/update", lease=lease, result={"outcome": "complete"})["refused"]
    assert robot.post("/spend-slot", 409, lease=lease)["code"] == "no_spend"

    lease = robot.post("/claim")["lease"]
    robot.post("/renew", lease=lease, ttl_s=600)
    robot.post("/progress", lease=lease, text="Half way.")
    owner.shell(SOLVE)
    update = {"lease": lease, "result": {"outcome": "complete"}, "usage": {"input": 70, "usd": 0.5}}
    assert robot.post("/update", **update) == robot.post("/update", **update) == robot.post("/spend-slot", lease=lease)

    status = robot.get()
    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert [status["spent"][key] for key in ("turns", "slots", "tokens", "usd")] == [2, 1, 70, 0.5]
    assert {entry["actor"] for entry in robot.get("/history") if entry["type"] == "attempt_started"} == {"agent:robot"}


def test_a_lease_serves_only_its_holder_until_it_is_handed_over(owner, server):
    owner.start(**NO_CHECKS)
    first, second = Goal(server, "agent", name="first"), Goal(server, "agent", name="second")
    lease = first.post("/claim")["lease"]

    assert second.post("/update", 403, lease=lease, result={"outcome": "complete"})["code"] == "no_authority"
    passed = first.post("/handover", lease=lease, to="second")["lease"]

    assert first.post("/renew", 409, lease=lease)["code"] == "lease_lost"
    first.post("/release", 403, lease=passed)
    second.post("/release", lease=passed)


def test_the_owner_steers_and_the_log_names_them(owner, server):
    owner.start(todo=[todo("a")], **NO_CHECKS)
    ada = Goal(server, name="ada")
    before = len(ada.get("/history"))

    assert ada.post("/pause")["state"] == "paused"
    assert ada.post("/resume")["state"] == "active"
    assert ada.post("/budget", turns=7)["budget"]["turns"] == 7
    assert ada.post("/quota", turns=3)["turns"] == 3
    assert ada.post("/todos", title="Do b", id="b", after=["a"])["state"] == "blocked"
    assert ada.post("/todos/b/edit", after=[])["state"] == "open"
    assert ada.post("/todos/b/drop")["todos"]["dropped"] == 1
    ada.post("/notes", text="Be brief.")
    ada.post("/lessons", text="Run the tests.")
    gate = ada.post("/gates", id="ship", question="Ship?", blocks=["a"])
    ada.post("/gates/ship/approve", 409, opened_at="2020-01-01T00:00:00Z")
    assert ada.post("/gates/ship/approve", opened_at=gate["opened_at"])["gates"] == []
    assert ada.post("/cancel")["state"] == "cancelled"

    assert {entry["actor"] for entry in ada.get("/history", after=before)} == {"owner:ada"}
    assert [lesson["text"] for lesson in ada.client.get(f"{ada.project}/lessons").json()] == ["Run the tests."]


def test_a_key_writes_once_and_belongs_to_its_caller(owner, server):
    owner.start(todo=[todo("a")], **NO_CHECKS)
    ada, bob = Goal(server), Goal(server)

    assert ada.post("/todos", key="k", title="One") == ada.post("/todos", key="k", title="One")
    assert ada.post("/todos", 409, key="k", title="Two")["code"] == "conflict"
    bob.post("/todos", key="k", title="Two")

    assert [each["title"] for each in ada.get("/todos")] == ["Do a", "One", "Two"]


def test_a_goal_is_started_revised_and_reverted_from_text(owner, server):
    owner("connect")
    ada = Goal(server, name="ada")
    text = f'id = "g"\nwall = "off"\nobjective = "Add."\n[[check]]\nid = "tests"\nrun = "{UNITTEST}"\n'

    misspelt = ada.client.post(f"{ada.project}/goals", json={"file": text.replace("wall", "wal")}).json()["error"]
    assert "wall" in misspelt["hint"]
    assert ada.client.post(f"{ada.project}/goals", json={"file": text}).json()["checks"][0]["state"] == "fail"
    edited = ada.get("/versions/1")["file"].replace("Add.", "Add and double.")
    assert ada.post("/versions", file=edited, reason="More.")["version"] == 2
    ada.post("/versions", 409, file=edited.replace("double", "halve"), reason="From the old text.")
    assert [change["part"] for change in ada.get("/versions/1/diff/2")] == ["objective"]
    ada.post("/versions/1/revert", reason="Less.")

    assert ada.get()["objective"] == "Add."
    assert not ada.post("/verify")["passed"]
    assert [version["author"] for version in ada.get("/versions")] == ["owner:ada"] * 3


def test_bad_input_names_its_cause(owner, server):
    owner.start(**NO_CHECKS)
    ada = Goal(server)

    assert "unknown field `turn`" in ada.post("/budget", 400, turn=3)["message"]
    assert "$.turns" in ada.post("/budget", 400, turns=-3)["message"]
    assert ada.get("/turns/9", 404)["code"] == "unknown_id"
    assert ada.get("/nothing", 404)["code"] == "no_route"
    assert ada.get("/pause", 405)["code"] == "bad_method"
    for body in (b"{", b"\xff", b'{"lease": "x", "result": {"x": ' + b"[" * 100_000, b'{"lease": "\\ud800"}'):
        assert ada.client.post(f"{ada.project}/goals/g/update", content=body).status_code == 400


def test_history_waits_for_a_write_by_another_process(owner, server):
    owner.start(**NO_CHECKS)
    viewer = Goal(server, "viewer")

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(viewer.get, "/history", after=len(viewer.get("/history")), wait_s=60)
        owner("goal", "pause")

        assert [entry["type"] for entry in waiting.result(timeout=45)] == ["goal_paused"]


def test_without_a_checkout_the_store_is_served_and_the_rest_refused(owner, server):
    owner.start(f"{SOLVE}", wall="off", todo=[todo("a", checks=["tests"]), todo("b")], gate=[_gate_before("b")])
    owner.run(code=3)
    owner.repo.rename(owner.folder / "elsewhere")
    ada = Goal(server)

    assert ada.get()["checks"][0]["state"] == "pass"
    assert ada.get("/turns/1")["grade"] == "progress"
    assert ada.post("/gates/ship/approve")["state"] == "active"
    for path, body in {"/claim": {}, "/verify": {}, "/rollback": {"to_turn": 0}}.items():
        assert ada.post(path, 409, **body)["code"] == "no_checkout"
    assert ada.get()["spent"]["turns"] == 1
    assert not owner.repo.exists()


def _gate_before(name):
    return {"id": "ship", "question": "Ship?", "blocks": [name]}


def test_stopping_the_server_ends_a_check_and_loses_no_work(owner):
    check = {
        "id": "slow",
        "run": 'test -f done && { test -f "$OUTBOX/quick" || { touch "$OUTBOX/began"; sleep 600; }; }',
    }
    owner.start(wall="off", check=[check])
    with spawned(owner) as server, ThreadPoolExecutor() as pool:
        robot = Goal(server, "agent", name="robot")
        update = {"lease": robot.post("/claim")["lease"], "result": {"outcome": "complete"}}
        owner.write({"done": ""})
        handing_in = pool.submit(robot.post, "/update", 503, **update)
        wait_for((owner.outbox / "began").exists)
        server.process.terminate()

        assert handing_in.result()["code"] == "interrupted"
        assert owner.finish(server.process).stderr == ""
        token = robot.client.headers
    (owner.outbox / "quick").touch()
    with serving(owner.env) as again:
        reply = again.client().post(f"{robot.project}/goals/g/update", json=update, headers=token).json()

    assert (reply["assurance"], reply["slots"], owner.json("status")["spent"]["turns"]) == ("verified", 1, 1)
