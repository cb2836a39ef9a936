"""A driven turn, from top to bottom: claim, execute, submit, settle.

A custom runner and an attached session claim and execute for themselves, and join at `settle.submit`.
"""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.hosts import prices, registry
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.kernel.turns.staffing import next_host
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner import readiness
from goalkeeper.runner.executing import execute
from goalkeeper.runner.files import in_place
from goalkeeper.runner.job import Job
from goalkeeper.runner.prompts import briefs, drafter, prompt
from goalkeeper.runner.settle import settle, submit
from goalkeeper.workspace.attempts import AttemptFolder


class Claim(NamedTuple):
    host: HostSpec
    level: WallLevel
    prompt: str
    folder: AttemptFolder


def claim(job: Job, todo: str, can: tuple[str, ...]) -> Claim:
    """Record and charge the attempt, before its host starts."""
    job.follow_revision()
    goal = job.goal
    duty = goal.todos[todo].duty
    host, level = next_host(goal, todo, job.journal.clock.now()), job.level
    if host.name != goal.spec.host.name:
        spec = replace(goal.spec, host=host)
        readiness.require_meterable(spec)
        registry.load(host.name or "").require(job.sites.env, job.site.root, host.command)
        _, level = readiness.isolate(spec, job.sites.env, job.site.root, job.sites.home, job.observer)
    began = _starting_point(job)
    job.prepare_tree(began)
    folder = AttemptFolder(job.sites.folder, goal.id, goal.books.ledger.turns + 1)
    folder.prepare()
    prices.require_readable(job.sites.env)
    if duty == "draft":
        text = drafter.build(job, goal.todos[todo], folder.result)
    elif duty:
        text = briefs.build(job, goal.todos[todo], duty, folder.exchange)
    else:
        text = prompt.build(goal, goal.todos[todo], folder.result, job.store, job.journal.ref.project)
    stored = job.store.put_text(text)
    start = partial(StartAttempt, todo=todo, host=host.name or "", wall=level, prompt=stored, can=can, model=host.model)
    job.journal.lease(partial(start, ttl_s=job.journal.lock.lease_s, machine=job.journal.lock.machine, began=began))
    return Claim(host, level, text, folder)


def take(job: Job, claimed: Claim) -> None:
    submit(job, execute(job, claimed.host, claimed.level, claimed.prompt, claimed.folder))
    settle(job, until="typed_result" if job.stopped else None)  # the checks may take long, and the next run does them


def _starting_point(job: Job) -> Checkpoint:
    """The recorded checkpoint, or the checkout if an agent has left work there for this one to go on with."""
    if job.site.tree:
        return job.work.checkpoint
    in_place.require_at_rest(job, "no turn was started")
    left = next((turn.attempt for turn in job.goal.turns.values() if turn.released), None)
    return (left.began or job.checkpoints.take()) if left else job.work.checkpoint
