"""What a daemon does differently as a team's worker. A fault of this machine never stops the goal for the others."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import cache

from msgspec.structs import replace

from goalkeeper.errors import BadInput, GoalkeeperError, NeedsOwner, Refused, StoreError
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.runner import loop, preparing, readiness, recovery
from goalkeeper.runner.daemon import Daemon
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.session import Session
from goalkeeper.runner.workspaces import locked
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef
from goalkeeper.team import identity
from goalkeeper.team.servers import Servers
from goalkeeper.workspace.attempts import goals_with_lanes

A_MOMENT = timedelta(seconds=0.5)
BREATH_S = 0.3  # or each idle worker would ask the server three things for every write of a busy team
LONG_POLL_S = 2  # an idle worker takes this long to notice Ctrl-C
_PASSING = ("held_elsewhere", "lease_lost", "unreachable")


class Worker(Daemon):
    def __init__(self, session: Session, servers: Servers, jobs: int, can: tuple[str, ...], agents: int) -> None:
        super().__init__(session, jobs, can)
        self._servers = servers
        self._agents = agents
        self._is_cut_off = False
        self._unable: dict[GoalRef, str] = {}

    def _sign_on(self) -> str:
        """For the clone that it is started in, and for those that were connected before."""
        session = self._session
        if not session.is_worker:
            hint = "Make one on the server: goalkeeper token create --role worker --name NAME"
            raise Refused("no_authority", "With GOALKEEPER_URL the daemon needs a worker's token.", hint)
        if (session.place.git_dir / "HEAD").exists() or not session.home.clones():
            session.connect()
        for clone in session.home.clones().values():
            identity.require_push(clone, session.env)  # or it would find out only after paying for a turn
        return f"Working as {session.caller.name} in {', '.join(map(str, session.home.clones().values()))}."

    @contextmanager
    def _outlasting_outages(self) -> Iterator[None]:
        observer = self._session.observer
        try:
            yield
        except StoreError as error:
            if error.code != "unreachable":
                raise
            if not self._is_cut_off:
                observer.notice(f"{error.message} This worker's turns are ended, and it keeps trying.")
            self._is_cut_off = True
            observer.stop.wait(A_MOMENT.total_seconds())

    def _own_among(self, open_goals: list[GoalRef]) -> list[GoalRef]:
        """Those that it has a clone for. What the finished ones have left on this machine is cleared away."""
        session, clones = self._session, self._session.home.clones()
        if self._is_cut_off:
            session.observer.notice("The server answers again.")
            self._is_cut_off = False
        for project, clone in clones.items():
            left = {GoalRef(project, goal) for goal in goals_with_lanes(session.home.workspace(project, None))}
            for ref in left.difference(open_goals):
                if session.rows.head(ref).seq and (goal := session.store.goal(ref)).shared and goal.finished:
                    with closing(session.at(clone, session.observer)) as there:
                        recovery.clear_away(there, ref)
        return [ref for ref in open_goals if ref.project in clones and session.store.goal(ref).shared]

    def _idle(self, left_s: float, seen: int) -> None:
        self._session.observer.stop.wait(min(left_s, BREATH_S))
        self._session.rows.wait_for_change(seen, min(left_s - BREATH_S, LONG_POLL_S))

    def _drive(
        self, session: Session, ref: GoalRef, may_start: Callable[[int], bool], *, is_due: bool
    ) -> timedelta | None:
        """Gives how long to stay away. Without the goal's host it still merges, probes and checks."""
        goal, has_host = session.store.goal(ref), True

        def may_start_here(started: int) -> bool:
            return has_host and may_start(started)

        try:
            try:
                level = _ready(session, ref)
            except (BadInput, NeedsOwner) as error:
                self._say_once(session, ref, error)
                level, has_host = level_for_checks(goal.spec.wall), False
            if has_host or is_due:
                lacks = self._lacking(session, ref)
                orders = loop.Orders(self._can, may_start_here, thorough=False, agents=self._agents, lacks=lacks)
                loop.drive(session, ref, orders, level)
        except (Refused, StoreError) as error:
            if error.code in _PASSING:
                return A_MOMENT
            if isinstance(error, Refused) and error.code != "no_wall":
                raise
            self._say_once(session, ref, error)
            return timedelta(seconds=self._servers.lease_s) + A_MOMENT  # so that its leases go to workers that can
        return None

    def _lacking(self, session: Session, ref: GoalRef) -> Callable[[Goal], tuple[str, ...]]:
        """Each host that a todo names is tried once in a stint, so one that is installed later is found."""

        @cache
        def can_start(name: str) -> bool:
            spec, workspace = session.store.goal(ref).spec, session.place.workspace
            spec = replace(spec, host=spec.host_for(name))
            try:
                readiness.with_host(spec, session.env, workspace, session.observer)
                readiness.isolate(spec, session.env, workspace, session.home, session.observer)
            except (BadInput, NeedsOwner) as error:
                session.observer.notice(f"This worker leaves the todos for {name} to others. {error}")
                return False
            return True

        def lacks(goal: Goal) -> tuple[str, ...]:
            named = {todo.host for todo in goal.open_todos() if todo.host and todo.host != goal.spec.host.name}
            return tuple(name for name in named if not can_start(name))

        return lacks

    def _say_once(self, session: Session, ref: GoalRef, error: GoalkeeperError) -> None:
        if self._unable.get(ref) != str(error):
            self._unable[ref] = str(error)
            session.observer.notice(f"This worker leaves the turns to others. {error}")


def _ready(session: Session, ref: GoalRef) -> WallLevel:
    """The shell host's program may be among the goal's files, and newer than this clone."""
    goal, workspaces = session.store.goal(ref), session.workspaces(ref)
    try:
        return preparing.ready(session, goal, goal.spec, choose_host=False)[1]
    except BadInput as error:
        if error.code != "host_missing" or not any(host.command for host in goal.spec.hosts_of_roles):
            raise
    with locked(workspaces.lock_path(goal), session.home, f"the runner of goal {goal.id}"):
        trunk = HeldLane(session.journal(ref), workspaces, None)
        trunk.align()
        return preparing.ready(session, goal, goal.spec, choose_host=False, workspace=trunk.workspace.root)[1]
