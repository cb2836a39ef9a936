"""The public names for packages that add a host, a provider or a capability."""

from goalkeeper.capabilities.base import Capability, Incoming, Observe, Plan, Situation, Step, Task
from goalkeeper.hosts.base import Abilities, Host, Known, Launch
from goalkeeper.hosts.metering import Request
from goalkeeper.hosts.needs import Needs
from goalkeeper.hosts.streaming import StreamFollower, StreamHost
from goalkeeper.kernel.course.state import Question
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.providers.base import Effect, Provider, ProviderError, Query, Surroundings

__all__ = [
    "Abilities",
    "Capability",
    "Effect",
    "Host",
    "Incoming",
    "Known",
    "Launch",
    "Needs",
    "Observation",
    "Observe",
    "Plan",
    "Provider",
    "ProviderError",
    "Query",
    "Question",
    "Request",
    "Situation",
    "Step",
    "StreamFollower",
    "StreamHost",
    "Surroundings",
    "Task",
]
