"""A capability as the runner carries it out: it brings a todo, writes outside once the work rests, and then agrees."""

from datetime import timedelta

from goalkeeper.errors import Tolerating
from goalkeeper.kernel.course.commands import RecordTrouble, SetCourse, TakeIn
from goalkeeper.kernel.course.events import CommitTakenIn
from goalkeeper.kernel.course.state import Question, StepSpec
from goalkeeper.kernel.course.steps import IntendStep, RecordStepRefused, RecordStepSeen
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.kernel.lifecycle.completion import is_at_rest
from goalkeeper.kernel.should_run import next_look
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import TRUNK
from stress.simulation import goals


def steer(runner):
    goal, now = runner.goal, runner.world.time
    if goal.lifecycle != "open" or goal.is_unjudged(TRUNK) or not (due := next_look(goal, now)) or due > now:
        return
    tree = goal.work.checkpoint.tree
    if runner.errs(0.1):
        yield runner.ask(RecordTrouble("It does not answer.", runner.maybe(0.7, now + timedelta(seconds=9))))
        return
    if runner.errs(0.1):
        theirs = goals.with_features(tree, runner.some(goals.FEATURES, 1), stamp=next(runner.world.serial))
        yield runner.ask(TakeIn(goal.version, tree, CommitTakenIn("commit", Checkpoint(theirs), theirs)))
        return

    question = Question("Publish it?", deadline_s=runner.maybe(0.2, 300) if not runner.honest else None)
    steps = (StepSpec("push", "Push", tree, repeatable=True), StepSpec("publish", "Publish", tree, question=question))
    steps = steps if is_at_rest(goal) else ()
    task = Todo("task" if not runner.errs(0.1) else runner.name("task"), "Mend it.", origin="capability")
    yield runner.ask(SetCourse(goal.version, tree, "It looked.", None, (task,), (), steps, "verified"))
    with Tolerating("stale_plan"):  # as the real runner does, since a gate may hold a step back
        yield from _take(runner, steps, tree)


def _take(runner, steps, tree):
    outside = runner.world.outside
    for spec in steps:
        mark = runner.id, spec.key
        step = runner.goal.course.steps.get(spec.key)
        if step and (step.tried_at or step.state == "cleared"):
            yield runner.ask(RecordStepSeen(spec.key, tree, Observation(mark in outside and not runner.errs(0.3), "")))
        if runner.errs(0.2) or (step and runner.goal.course.steps.get(spec.key, step).state == "cleared"):
            yield runner.ask(IntendStep(spec.key, tree))
            if runner.errs(0.2):
                yield runner.ask(RecordStepRefused(spec.key, tree))
            elif not runner.errs(0.2):
                outside.add(mark)
