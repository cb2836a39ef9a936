"""The goals that a server runs itself, because an owner set them going in the dashboard."""

import threading
import traceback
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from goalkeeper.api.goal import GoalHandle
from goalkeeper.errors import GoalkeeperError
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.gates.commands import ReportTrouble
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session
from goalkeeper.runner.settings import Settings
from goalkeeper.store.records import GoalRef


class Runners:
    """Each is a thread that does what `goalkeeper run --wait` does, until its goal is finished or the server stops."""

    def __init__(self, env: Mapping[str, str], observer: Observer) -> None:
        self._env = env
        self._observer = observer
        self._lock = threading.Lock()
        self._threads: dict[GoalRef, threading.Thread] = {}
        self._asked: dict[GoalRef, tuple[Actor, Settings]] = {}

    def __contains__(self, ref: GoalRef) -> bool:
        return ref in self._threads

    def run(self, ref: GoalRef, root: Path, owner: Actor, settings: Settings) -> None:
        """A runner that is about to end goes round again, so a goal that was reopened just then is not left lying."""
        with self._lock:
            self._asked[ref] = owner, settings
            if ref not in self._threads:
                self._threads[ref] = threading.Thread(target=self._serve, args=(ref, root), name=ref.goal)
                self._threads[ref].start()

    def join(self) -> None:
        """Waits for them to end their turns, once the observer's `stop` is set."""
        for thread in list(self._threads.values()):
            thread.join()

    def _serve(self, ref: GoalRef, root: Path) -> None:
        while asked := self._take(ref):
            try:
                with closing(Session(root, self._env, Clock(), self._observer)) as session:
                    session.caller, settings = asked
                    _drive(session, ref, settings)
            except Exception:  # not even the store could be told
                traceback.print_exc()

    def _take(self, ref: GoalRef) -> tuple[Actor, Settings] | None:
        with self._lock:
            asked = self._asked.pop(ref, None)
            if asked is None or self._observer.stop.is_set():
                del self._threads[ref]
                return None
            return asked


def _drive(session: Session, ref: GoalRef, settings: Settings) -> None:
    """Nobody watches the server's output, so whatever stops the run is put to the owner as a gate."""
    try:
        GoalHandle(session, ref).run(settings, wait=True)
    except GoalkeeperError as error:
        if not (error.code == "workspace_busy" and session.runner_of(ref)):  # or someone else has taken it up
            session.journal(ref).write(ReportTrouble(str(error)))
    except Exception as error:
        with suppress(GoalkeeperError):
            session.journal(ref).write(ReportTrouble(f"Goalkeeper itself failed: {error!r}."))
        raise
