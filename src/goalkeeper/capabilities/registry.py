"""The capabilities by name."""

from typing import Any, get_type_hints

import msgspec

from goalkeeper.capabilities.base import Capability
from goalkeeper.errors import BadInput
from goalkeeper.kernel.spec import CapabilitySpec
from goalkeeper.plugins import Registry

_CAPABILITIES = Registry(
    "capability",
    "capabilities",
    {
        "ci-report": "goalkeeper.capabilities.ci_report.capability:CiReport",
        "follow": "goalkeeper.capabilities.follow:Follow",
        "maintain": "goalkeeper.capabilities.maintain:Maintain",
        "pull-request": "goalkeeper.capabilities.pull_request:AsPullRequest",
    },
)


def load(spec: CapabilitySpec) -> tuple[Capability[Any, Any], Any]:
    """Give a capability with its settings, converted to their type."""
    capability: Capability[Any, Any] = _CAPABILITIES.make(spec.name, Capability)
    try:
        return capability, msgspec.convert(spec.settings, capability.settings)
    except msgspec.ValidationError as error:
        known = ", ".join(get_type_hints(capability.settings))
        problem = f"The settings of the capability `{spec.name}` cannot be used: {error}."
        raise BadInput("bad_settings", problem, f"Its settings are: {known}.") from None


def spec_of(name: str, settings: object, every_s: float | None = None) -> CapabilitySpec:
    plain = msgspec.json.decode(msgspec.json.encode(settings))
    return CapabilitySpec(name, plain, every_s or CapabilitySpec(name).every_s)
