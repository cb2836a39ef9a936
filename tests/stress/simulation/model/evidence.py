"""Nothing closes without the evidence that its label claims. Checks go by the truth, never by a verdict."""

from stress.simulation.model.facts import TRUNK, Follower, is_binding


class Evidence(Follower):
    invariant = "evidence"

    def __init__(self, facts):
        self.facts = facts
        self.have_failed = set()  # only these prove something by passing
        self.last_word = {}  # the outcome of each todo's latest work turn
        self.drafted = {}  # the features that each todo's drafted tests need
        self.known_as, self.found_on = {}, None
        self.offered_on = {}  # by lane, the drafted tests that its work was judged by
        self.shortened = set()  # the checks whose latest verdicts on the trunk left tests out
        self.signoffs, self.approved_trees, self.judged_trees = set(), set(), set()

    def after(self):
        self.have_failed |= self.facts.failing()

    def on_goal_revised(self, event, write):
        self.have_failed |= {name for name, check in event.get("checks", {}).items() if check["proof"]}
        self.shortened &= {check["id"] for check in event["spec"].get("checks", ())} - event.get("checks", {}).keys()

    def on_writeback(self, event, write):
        if (turn := self.facts.turns[event["turn"]])["kind"] in ("work", "replan"):
            self.last_word[turn["todo"]] = turn["outcome"]
            self.shortened = turn["shortened"] & {check["id"] for check in self.facts.spec.get("checks", ())}

    def on_validation(self, event, write):
        self.facts.turns[event["turn"]]["shortened"] = {
            v.check for v in write.command.validation.verdicts if v.shortened
        }

    def on_checks_run(self, event, write):
        self.shortened = set()

    on_checks_repinned = on_checks_run

    def on_action_intended(self, event, write):
        self.require(not self.shortened, f"the action {event['todo']} began on shortened verdicts")

    def on_gate_opened(self, event, write):
        if event["gate"].get("kind") in ("signoff", "acceptance"):
            self.signoffs.add(event["gate"]["id"])

    def on_gate_answered(self, event, write):
        if event["approved"] and event["gate"] in self.signoffs:
            self.approved_trees.add(self.facts.trees[TRUNK])

    def on_draft_changed(self, event, write):
        draft = event["draft"]
        self.drafted[draft["todo"]] = " ".join(
            t for each in draft.get("requirements", ()) for t in each.get("tests", ())
        )

    def on_lane_offered(self, event, write):
        self.offered_on[event["lane"]] = self.drafted.get(event["lane"])

    def on_requirement_supported(self, event, write):
        self.approved_trees.add(write.command.tree)

    def on_course_set(self, event, write):
        self.found_on = write.command.tree if event.get("finding") else None

    def on_judged(self, event, write):
        self.judged_trees |= {each["tree"] for each in event["judgements"] if each["ruling"]["verdict"] == "met"}

    def on_todo_closed(self, event, write):
        name, label = event["todo"], event["assurance"]
        todo = self.facts.todos[name]
        if write.name == "ImportGoal" or todo.get("origin") == "role":
            self.require(label == "reported", f"{name} is {label}, and nobody looked")
        elif todo.get("action"):
            read_back = write.name == "RecordReadback" and write.command.observation.met
            self.require(read_back or todo["state"] == "stale", f"the action {name} closed without its readback")
        else:
            self._require_work(todo, label, write)
        self.known_as[name] = label

    def on_todo_regraded(self, event, write):
        self.known_as[event["todo"]] = event["assurance"]

    def _require_work(self, todo, label, write):
        facts, name, checks = self.facts, todo["id"], set(todo.get("checks", ()))
        lane = todo["parent"] if todo.get("origin") == "agent" and todo["parent"] in facts.trees else TRUNK
        self.require(not self.shortened, f"{name} closed on shortened verdicts")
        failing = checks & facts.failing(lane)
        self.require(not failing, f"{name} closed as {label} on {facts.trees[lane]!r}, where {sorted(failing)} fail")

        children = [each for each in facts.todos.values() if each.get("parent") == name and is_binding(each)]
        unfinished = [each["id"] for each in children if each["state"] in ("open", "stale")]
        self.require(not unfinished, f"{name} closed before {unfinished}, which are under it")

        with_the_goal = todo.get("origin") == "goal" and (write.name == "Conclude" or "reviewer" in facts.spec)
        if with_the_goal or checks & self.have_failed or self.drafted.get(name):
            return
        if write.name == "Land" and label == "self-checked" and self.offered_on.get(name):
            return  # the owner struck those tests while the work was in the queue
        inherited = {self.known_as[each["id"]] for each in children if each["state"] == "done"}
        inherited |= {self.known_as[name]} if todo["state"] == "stale" else set()
        if label == "verified":
            self.require("verified" in inherited, f"{name} is verified, and no check proves it")
        else:
            self.require(inherited or self.last_word.get(name) == "complete", f"{name} closed on nobody's word")

    def on_goal_completed(self, event, write):
        if (label := event.get("assurance")) is None:
            return
        facts, tree = self.facts, self.facts.trees[TRUNK]
        self.require(event.get("tree", tree) == tree, f"it completed on a tree that is not {tree!r}")
        self.require(not facts.failing(), f"it completed on {tree!r}, where {sorted(facts.failing())} fail")
        owed = [name for name, todo in facts.todos.items() if todo["state"] in ("open", "stale")]
        self.require(not owed, f"it completed before {owed}")
        is_agreed = "capability" not in facts.spec or self.found_on == tree
        self.require(is_agreed, f"it completed on {tree!r}, of which its capability has said nothing")
        acted = self.found_on or any(todo.get("action") and todo["state"] == "done" for todo in facts.todos.values())
        grounds = {
            "verified": acted
            or any(self.drafted.values())
            or any(check["id"] in self.have_failed for check in facts.spec.get("checks", ())),
            "approved": tree in self.approved_trees,
            "judged": tree in self.judged_trees,
            "reported": facts.spec.get("judged_by") == "agent" and "complete" in self.last_word.values(),
        }
        self.require(grounds[label], f"it completed as {label} on {tree!r}, with nothing to show for that")

    on_period_ended = on_goal_completed

    def on_todo_dropped(self, event, write):
        todo = self.facts.todos[event["todo"]]
        shed = write.name in ("Conclude", "WriteBack") and is_binding(todo)
        self.require(not shed or "was rejected" in event["reason"], f"{write.name} shed the owner's {todo['id']}")
