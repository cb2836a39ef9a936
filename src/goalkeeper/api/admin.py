"""Looking after the store, and connecting a project to it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from goalkeeper.api.operation import Arg, FromText, operation
from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.kernel.upkeep.commands import NoteRestored
from goalkeeper.kernel.validate import choices_hint
from goalkeeper.runner.session import Session
from goalkeeper.store import backup, connection, opening
from goalkeeper.store.audit import audit
from goalkeeper.store.export import PublicEvent, public_log
from goalkeeper.store.home import on_the_server
from goalkeeper.store.records import StoreAudit
from goalkeeper.store.store import Store
from goalkeeper.views.base import View
from goalkeeper.workspace import lock

if TYPE_CHECKING:
    from goalkeeper.team.remote_store import RemoteStore

UPKEEP_PATIENCE_S = 3600
BackupFile = Annotated[Path, Arg("the backup"), FromText(lambda text: Path(str(text)), "FILE")]


class ConnectedProject(View, frozen=True):
    project_id: str
    project: str  # its folder
    store: str
    goals: list[str]


class Restoration(View, frozen=True):
    restored: StoreAudit
    previous: str | None  # where the store that was there has been kept


class MovedStore(View, frozen=True):
    moved: StoreAudit
    store: str
    previous: str | None  # where the SQLite store has been kept; none if it was moved before


@operation()
def connect(
    session: Session,
    *,
    fresh: Annotated[bool, Arg("give up a store that is gone or damaged")] = False,
    known_as: Annotated[
        str | None, Arg("take up the goals of a project that lost its marker", "PROJECT", "--as")
    ] = None,
) -> ConnectedProject:
    """Make this folder a project."""
    project = known_as
    if session.home.servers and (fresh or project):
        hint = "The git remote says which project a clone is. Run `goalkeeper connect` with no flag."
        raise BadInput("usage", "--fresh and --as are for a store of this machine's own.", hint)
    if not session.home.servers:
        session.require_owner()
    if fresh:
        _give_up_a_broken_store(session)
    if project is not None and project not in (known := session.store.rows.projects()):
        listing = [f"{name} ({root})" for name, root in known.items()]
        raise BadInput(
            "unknown_id", f"The store has no project {project!r}.", choices_hint(project, listing, "projects")
        )
    project = session.register(project) if fresh or project else session.connect()
    goals = list(session.store.rows.goals(project))
    return ConnectedProject(project, str(session.place.root), session.rows.name, goals)


@operation()
def check_store(session: Session) -> StoreAudit:
    """Verify the hash chain, and that replaying the log gives the stored state."""
    if session.home.servers:
        return cast("RemoteStore", session.store).audit()
    return audit(session.store) if has_store(session) else StoreAudit(goals=0, events=0, blobs=0)


@operation()
def back_up(session: Session, file: BackupFile) -> StoreAudit:
    """Write the store and its checkpoints to one file."""
    _require_the_database(session)
    if not has_store(session):
        raise BadInput("no_store", f"There is no store in {session.home.path} yet.", "Start a goal first.")
    with checkpoints_held(session, "a backup"):
        return backup.back_up(session.home, file.absolute())


@operation()
def restore(session: Session, file: BackupFile) -> Restoration:
    """Bring back a backup, and keep the store that was there."""
    _require_the_database(session)
    _require_no_runner(session)
    session.close()
    if session.home.store_url and session.home.database.exists():
        opening.exists(session.home)  # which refuses two stores
    found, previous = backup.restore(session.home, file, session.clock.now())
    with closing(opening.open_database(session.home)) as database:
        store = Store(database)
        for ref, *_ in database.standings():
            store.execute(ref, NoteRestored(), session.caller, session.clock.now())
    return Restoration(found, str(previous) if previous else None)


@operation()
def move(session: Session) -> MovedStore:
    """Move the SQLite store into the PostgreSQL database that GOALKEEPER_STORE names."""
    _require_the_database(session)
    home = session.home
    if not home.store_url:
        hint = "Set it to postgresql://USER:PASSWORD@HOST/DATABASE, and run this again."
        raise BadInput("no_store", "GOALKEEPER_STORE does not name a database to move the store to.", hint)
    if home.database.exists():
        _require_no_runner(session)
        moved, previous = backup.move(home, session.clock.now())
        return MovedStore(moved, opening.name(home), str(previous))
    if not connection.elsewhere(home):
        raise BadInput("no_store", f"There is no SQLite store in {home.path}.", "Check GOALKEEPER_HOME.")
    return MovedStore(audit(session.store), opening.name(home), None)


def export(session: Session, goal_id: str | None) -> Iterator[PublicEvent]:
    """The public log of one of this project's goals, or of the whole store."""
    if goal_id is not None:
        ref = session.ref_of(goal_id)
        session.store.goal(ref)
        yield from public_log(session.store, [ref])
    elif has_store(session):
        yield from public_log(session.store, [each.ref for each in session.rows.standings()])


def checkpoints_held(session: Session, purpose: str) -> AbstractContextManager[object]:
    """Keeps a backup and a pruning apart, since a backup made while checkpoints are repacked would lack some."""
    return lock.exclusive(session.home.lock(session.home.workspaces), purpose, UPKEEP_PATIENCE_S)


def _require_the_database(session: Session) -> None:
    if session.home.servers:
        raise on_the_server()
    session.require_owner()


def has_store(session: Session) -> bool:
    session.known_project()  # raises if this project remembers a store that is gone
    return opening.exists(session.home)


def _give_up_a_broken_store(session: Session) -> None:
    try:
        audit(session.store)
    except StoreError as error:
        if error.code == "other_store":
            opening.postgres(session.home).bind_home()
            return
        if error.code not in ("store_vanished", "store_damaged"):
            raise
        _require_no_runner(session)
        session.close()
        if kept := backup.start_afresh(session.home, session.clock.now()):
            session.observer.notice(f"What was left of the old store is kept in {kept}.")


def _require_no_runner(session: Session) -> None:
    for path in session.home.locks.glob("*"):
        if holder := lock.holder(path):
            raise Refused("workspace_busy", f"The store is in use by {holder}.", "Stop that first.")
