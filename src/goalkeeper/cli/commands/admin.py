"""`goalkeeper connect`, `doctor` and `store`."""

from goalkeeper.api import admin, pruning
from goalkeeper.api.doctor import Diagnosis, diagnose
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.output import Output, Styled, table
from goalkeeper.cli.verb import Verb
from goalkeeper.errors import BadInput, StoreError
from goalkeeper.store.records import StoreAudit
from goalkeeper.views.words import counted

_FINDING_STYLES = {"ok": "green", "warning": "yellow", "broken": "bold red"}


@binds(admin.connect, narrates=True)
def connect(cli: Bound, found: admin.ConnectedProject) -> None:
    said = f"{found.project} is project {found.project_id}, with {counted(len(found.goals), 'goal')}."
    cli.show(found, [said, f"The store is {found.store}."])


@binds(diagnose)
def doctor(cli: Bound, diagnosis: Diagnosis) -> int:
    findings = diagnosis.findings
    cli.show(diagnosis, table([Styled(f.state, _FINDING_STYLES[f.state]), f.subject, f.detail] for f in findings))
    broken = [finding.subject for finding in findings if finding.state == "broken"]
    return 0 if not broken else StoreError.exit_code if "store" in broken else BadInput.exit_code


@binds(admin.check_store)
def check(cli: Bound, found: StoreAudit) -> None:
    cli.show(found, [f"The hash chain holds, and replay equals state: {_contents(found)}."])


@binds(admin.back_up)
def back_up(cli: Bound, found: StoreAudit) -> None:
    cli.show(found, [f"Wrote and checked {cli.args.file}: {_contents(found)}."])


@binds(admin.restore)
def restore(cli: Bound, done: admin.Restoration) -> None:
    kept = [f"The store that was there is kept in {done.previous}."] if done.previous else []
    cli.show(done, [f"Restored {_contents(done.restored)}.", *kept])


@binds(admin.move)
def move(cli: Bound, done: admin.MovedStore) -> None:
    lines = [f"The store was already moved to {done.store}, which has {_contents(done.moved)}."]
    if done.previous:
        lines = [
            f"Moved to {done.store}, and checked there: {_contents(done.moved)}.",
            f"The SQLite store is kept in {done.previous}, and no longer used. Keep GOALKEEPER_STORE set.",
        ]
    cli.show(done, lines)


@binds(pruning.prune)
def prune(cli: Bound, done: pruning.PruningReport) -> None:
    if not done.goals:
        cli.show(done, ["Nothing to prune: no finished goal has been left alone for that long. See --older-than."])
        return
    sizes = f"{_size(done.blob_bytes)} of prompts, logs and outputs, {_size(done.checkpoint_bytes)} of checkpoints"
    said = f"{'Would prune' if done.dry_run else 'Pruned'} {counted(done.goals, 'finished goal')}: {sizes}."
    kept = [] if cli.args.seal else ["What a rollback needs is kept. --seal drops that too."]
    busy = (f"The checkpoints of {root} are in use, and were left. Run this again later." for root in done.busy)
    cli.show(done, [said, *kept, *busy])


class Export(Verb):
    """Print the log with no text, name or path in it, safe to publish."""

    goal_help = "one goal of this project (default: the whole store)"

    def execute(self) -> int:
        lines = Output(as_json=True)
        for event in admin.export(self.session, self.args.goal_id):
            lines.show(event, ())
        return 0


def _contents(found: StoreAudit) -> str:
    pruned = f" ({found.pruned:,} more pruned)" if found.pruned else ""
    return f"{counted(found.goals, 'goal')}, {counted(found.events, 'event')}, {counted(found.blobs, 'blob')}{pruned}"


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB" if size_bytes >= 1e6 else f"{size_bytes / 1e3:.1f} kB"
