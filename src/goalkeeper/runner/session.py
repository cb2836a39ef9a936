"""What every call shares: the state folder, the project that a folder belongs to, and who is asking."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.kernel.base import Actor
from goalkeeper.store import connection, opening
from goalkeeper.store.goals import Goals
from goalkeeper.store.home import Home
from goalkeeper.store.records import GoalRef
from goalkeeper.workspace.project import Marker, Place

if TYPE_CHECKING:  # writing is loaded on first use, so that a command that only reads starts fast
    from goalkeeper.kernel.team.commands import ShareGoal
    from goalkeeper.kernel.workspace.state import LaneState
    from goalkeeper.runner.journal import Journal
    from goalkeeper.runner.observer import Clock, Observer
    from goalkeeper.runner.workspaces import Workspaces
    from goalkeeper.store.rows import Rows
    from goalkeeper.store.store import Store
    from goalkeeper.workspace.checkpoints import Checkpoints


class Session:
    longest_wait_s = float("inf")  # for a worker to do what it was asked

    def __init__(self, folder: Path, env: Mapping[str, str], clock: Clock, observer: Observer, /) -> None:
        self.env = env
        self.clock = clock
        self.observer = observer
        self.home = Home.from_environment(env)
        self.folder = folder
        # The wall is what keeps an agent out. This only gives a clear answer, and stops an accident without one.
        if env.get("GOALKEEPER_INSIDE") == str(self.home.path):
            raise Refused(
                "no_authority",
                "This command is the owner's, and it was started inside a turn or a check.",
                "An agent reports by writing its result to the file named in $GOALKEEPER_RESULT.",
            )

    @cached_property
    def place(self) -> Place:
        return Place.containing(self.folder)

    @cached_property
    def has_checkout(self) -> bool:
        """Whether the project's files are on this machine. A server may have none."""
        return True

    @cached_property
    def rows(self) -> Rows:
        rows = opening.open_rows(self.home)
        self.clock.set_by(rows.now())
        return rows

    @cached_property
    def store(self) -> Store:
        return opening.open_store(self.home, self.rows)

    @cached_property
    def reader(self) -> Goals:
        return self.store if "store" in self.__dict__ else Goals(self.rows)

    @cached_property
    def caller(self) -> Actor:
        """Whoever can open the store is its owner, unless they present a lease, which is an agent's credential."""
        import pwd

        if self.env.get("GOALKEEPER_TOKEN"):
            return Actor("agent", "lease-holder")
        try:
            return Actor("owner", pwd.getpwuid(os.getuid()).pw_name)  # not $USER, which anyone can set
        except KeyError:  # a container's user may have no name
            return Actor("owner", str(os.getuid()))

    @property
    def is_worker(self) -> bool:
        return False

    def require_checkout(self) -> None:
        if not self.has_checkout:
            message = "This needs the project's files, and the server has no checkout of them."
            raise Refused("no_checkout", message, "Run the command in a clone of the project.")

    def require_owner(self) -> None:
        if self.caller.role != "owner":
            message = "Only the owner may do this, and GOALKEEPER_TOKEN is not an owner's."
            raise Refused("no_authority", message, "Ask the owner.")

    def at(self, folder: Path, observer: Observer) -> Session:
        """A session of its own, for another thread."""
        return Session(folder, self.env, self.clock, observer)

    def close(self) -> None:
        self.__dict__.pop("store", None)
        self.__dict__.pop("reader", None)
        if rows := self.__dict__.pop("rows", None):
            rows.close()

    def journal(self, ref: GoalRef) -> Journal:
        from goalkeeper.runner.journal import Journal

        return Journal(self.store, ref, self.caller, self.clock, self.observer)

    def hand_over(self, workspaces: Workspaces, goal_id: str, work: LaneState) -> ShareGoal | None:
        """On a team, pushes a new goal's files, and gives the command that shares it."""
        return None

    def join(self, journal: Journal, workspaces: Workspaces) -> None:
        """Readies a journal for tending its goal. A shared goal is for a team's workers alone."""
        if (goal := journal.goal).shared and not self.is_worker:
            hint = "Use `goalkeeper run` to follow it, or `goalkeeper todo claim` to work on it."
            raise Refused("for_workers", f"Goal {goal.id!r} is a team's, and only its workers can do this.", hint)

    def workspaces(self, ref: GoalRef) -> Workspaces:
        from goalkeeper.runner.workspaces import Workspaces

        return Workspaces(self.place.in_worktree(self.store.goal(ref).work.worktree), self.home, self.env, ref.project)

    def checkpoints(self, ref: GoalRef) -> Checkpoints:
        """The checkpoints of the goal's checkout, with whatever a team's other machines have added."""
        from goalkeeper.workspace.checkpoints import Checkpoints

        goal = self.store.goal(ref)
        if goal.shared:  # `workspaces` loads the wall, which a status has no need of
            self.workspaces(ref).receive(goal)
        root = self.place.in_worktree(goal.work.worktree).workspace
        return Checkpoints(root, self.home.workspace(ref.project, goal.work.worktree), goal.work.lent)

    def runner_of(self, ref: GoalRef) -> str | None:
        """Who is running the goal: its workers, its own runner, or the daemon, which takes up any work that is due."""
        from goalkeeper.workspace import lock

        if (goal := self.reader.goal(ref)).shared:
            leases = (turn.lease for turn in goal.held_turns() if turn.lease and turn.lease.machine)
            return ", ".join(sorted({lease.holder for lease in leases if lease.expires_at > self.clock.now()})) or None
        return lock.holder(self.home.runner_lock(*ref)) or lock.holder(self.home.lock(self.home.path))

    def lifecycles(self) -> dict[str, str]:
        """The lifecycle of each of the project's goals, oldest first."""
        project = self.known_project()
        return self.rows.goals(project) if project else {}

    def refs(self) -> list[GoalRef]:
        """All the project's goals, oldest first."""
        project = self.known_project()
        return [GoalRef(project, goal) for goal in self.rows.goals(project)] if project else []

    def goals_in_question(self) -> list[str]:
        """The unfinished goals, or the latest one if all are finished."""
        lifecycles = self.lifecycles()
        unfinished = [goal for goal, lifecycle in lifecycles.items() if lifecycle in ("open", "paused")]
        return unfinished or list(lifecycles)[-1:]

    def ref_of(self, goal_id: str | None) -> GoalRef:
        """The goal with that id. Without one, it is the only unfinished goal, or else the latest."""
        candidates = self.goals_in_question()
        if not candidates:
            hint = 'Start one: goalkeeper run "OBJECTIVE" --check "COMMAND"'
            raise BadInput("no_goal", f"The project in {self.place.workspace} has no goal yet.", hint)
        if goal_id is None and len(candidates) > 1:
            raise BadInput(
                "which_goal", "This project has several goals.", f"Name one with -g: {', '.join(candidates[-10:])}"
            )
        return GoalRef(self.known_project() or "", candidates[0] if goal_id is None else goal_id)

    def known_project(self) -> str | None:
        """The project's id, if this store has met it. Makes neither a store nor a project."""
        marker = self.place.read_marker()
        was_here = marker is not None and str(self.home.path) in marker.homes
        if not opening.exists(self.home):
            if was_here:
                raise connection.vanished(opening.name(self.home))
            return None
        root = self.rows.projects().get(marker.project) if marker else None
        if was_here and root is None:
            raise StoreError(
                "store_vanished",
                f"The store {self.rows.name} no longer knows this project.",
                f"{connection.RESTORE_HINT} To begin again without its goals, run `goalkeeper connect --fresh`.",
            )
        if marker is None or root is None:
            return None
        if root != self.place.root:
            if _is_marked(root, marker.project):
                return None  # this is a copy, and the goals stay with the original
            self.rows.save_project(marker.project, self.place.root)
        return marker.project

    def connect(self) -> str:
        return self.known_project() or self.register()

    def register(self, project: str | None = None) -> str:
        """Make this folder a project of the store: a new one, or the one that it was before its marker was lost."""
        rows, marker = self.rows, self.place.read_marker()
        with rows.transaction(write=True):
            known = rows.projects()
            if project is None and marker and known.get(marker.project, self.place.root) == self.place.root:
                project = marker.project
            project = project or os.urandom(6).hex()
            rows.save_project(project, self.place.root)
        homes = marker.homes if marker and marker.project == project else ()
        self.place.write_marker(
            Marker(project, tuple(dict.fromkeys([*homes, str(self.home.path)])), marker.team if marker else None)
        )
        return project


def _is_marked(root: Path, project: str) -> bool:
    marker = Place.containing(root).read_marker() if root.is_dir() else None
    return marker is not None and marker.project == project
