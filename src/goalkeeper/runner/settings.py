"""What the owner may set on the command line, over what a goal declares."""

from msgspec.structs import asdict, replace

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.spec import Budget, GoalSpec, WallMode
from goalkeeper.kernel.validate import with_pull_request


class Settings(Value, frozen=True):
    """None leaves a setting as it is. Limits are totals for the goal, not additions."""

    host: str | None = None
    command: str | None = None
    model: str | None = None
    turn_timeout_s: float | None = None
    wall: WallMode | None = None
    budget: Budget = Budget()
    agents: int | None = None  # 1 or more works in worktrees, from then on
    can: tuple[str, ...] = ()  # this runner's capabilities, beyond those of the goal's host
    network: tuple[str, ...] = ()  # these three add to what the goal opens
    env: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    pr: bool = False  # finish as a pull request
    race: int | None = None  # attempts at each todo
    escalate: tuple[str, ...] = ()  # each NAME or NAME:MODEL

    def applied_to(self, spec: GoalSpec) -> GoalSpec:
        spec = with_pull_request(spec) if self.pr else spec
        host = spec.host.opening(self.network, self.env, self.readable)
        name = self.host or ("shell" if self.command else host.name)
        if host.name and name != host.name:
            host = replace(host, model=None)  # it was the other host's
        host = replace(
            host,
            name=name,
            command=self.command or host.command,
            model=self.model or host.model,
            turn_timeout_s=self.turn_timeout_s or host.turn_timeout_s,
            escalate=self.escalate or host.escalate,
        )
        spec = replace(spec, race=replace(spec.race, attempts=self.race or spec.race.attempts))
        budget = spec.budget.overridden_by(self.budget)
        return replace(spec, host=host, wall=self.wall or spec.wall, budget=budget, agents=self.agents or spec.agents)

    def without_limits_of(self, declared: Budget) -> "Settings":
        """Typing a goal's first line again must not take back a budget that has been raised since."""
        limits = {name: limit for name, limit in asdict(self.budget).items() if limit != getattr(declared, name)}
        return replace(self, budget=Budget(**limits))
