"""Finding and ending every process that a command started, wherever it went."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import quote

import psutil

MARKERS_VARIABLE = "GOALKEEPER_MARKERS"
_PATIENCE_S = 10  # a killed process lingers while it frees memory, and for ever on a dead network drive
_RECHECK_S = 0.002


def marked(env: Mapping[str, str], *markers: str) -> dict[str, str]:
    """The environment with these markers, and with those of any run that this one is nested in."""
    inherited = f"{os.environ.get(MARKERS_VARIABLE, '')} {env.get(MARKERS_VARIABLE, '')}".split()
    return {**env, MARKERS_VARIABLE: " ".join(dict.fromkeys([*inherited, *map(quote, markers)]))}


class ProcessTree:
    """The processes that carry a marker or were adopted, and all that descend from one or are in its session."""

    def __init__(self, marker: str) -> None:
        self._marker = quote(marker)
        self._members: set[psutil.Process] = set()  # psutil tells a process from a later one with the same id
        self._sessions: set[int] = set()
        self._in_namespace = False

    def adopt(self, leader_pid: int) -> None:
        """Takes in a process that leads a session, or is about to."""
        self._sessions.add(leader_pid)
        with suppress(psutil.Error):
            self._members.add(psutil.Process(leader_pid))

    def adopt_namespace(self, first_pid: int) -> None:
        """A PID namespace's first process takes all the others with it, and goes last. So none need be searched for."""
        self.adopt(first_pid)
        self._in_namespace = True

    def survey(self) -> list[psutil.Process]:
        """The living members. Each is remembered, since it may later lose the parent that gave it away."""
        if not self._in_namespace:
            self._members.update(self._search())
        return [process for process in self._members if _is_alive(process)]

    def end(self) -> int:
        """Kills the members, and any that they start meanwhile, and waits until they are gone. Returns how many."""
        ended: set[psutil.Process] = set()
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline and (killed := [process for process in self.survey() if _kill(process)]):
            ended.update(killed)
            _wait_until_gone(killed, deadline)
        return len(ended)

    def _search(self) -> list[psutil.Process]:
        children: dict[int, list[psutil.Process]] = {}
        found = []
        for process in _other_processes():
            with suppress(psutil.Error, OSError):
                children.setdefault(process.ppid(), []).append(process)
                if process in self._members or os.getsid(process.pid) in self._sessions or self._is_marked(process):
                    found.append(process)
        for process in found:  # the list grows as it is read
            found += children.pop(process.pid, [])
        return found

    def _is_marked(self, process: psutil.Process) -> bool:
        return self._marker in process.environ().get(MARKERS_VARIABLE, "").split()


def _other_processes() -> Iterable[psutil.Process]:
    for pid in psutil.pids():
        if pid != os.getpid():
            with suppress(psutil.Error):
                yield psutil.Process(pid)


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A process whose first thread has ended looks like a zombie while its other threads run on.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False


def _kill(process: psutil.Process) -> bool:
    try:
        process.kill()
    except psutil.Error:  # already gone, or another user's after sudo
        return False
    return True


def _wait_until_gone(processes: Iterable[psutil.Process], deadline: float) -> None:
    for process in processes:
        while _is_alive(process) and time.monotonic() < deadline:
            time.sleep(_RECHECK_S)
