"""From a request to a command and its actor. The kernel then holds the actor's role against the command's."""

from importlib import import_module
from pkgutil import walk_packages

from goalkeeper import kernel
from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.kernel.workspace.commands import BeginRollback, Repin
from goalkeeper.store import codec
from goalkeeper.store.references import references
from goalkeeper.store.store import Store
from goalkeeper.team.access import Caller
from goalkeeper.team.protocol import Write

COMMANDS: dict[str, type[Command]] = {
    name: member
    for module in walk_packages(kernel.__path__, f"{kernel.__name__}.")
    for name, member in vars(import_module(module.name)).items()
    if isinstance(member, type) and issubclass(member, Command) and not name.endswith("Command")  # those are bases
}


def actor_of(caller: Caller, write: Write) -> Actor:
    return Actor("agent", caller.name) if write.as_agent else caller.actor


def command_in(write: Write, caller: Caller, store: Store) -> Command:
    sent = {store.put(content) for content in write.blobs}
    if write.body_is_blob and not caller.may("worker"):
        raise BadInput("body_too_large", "This request is too large.", "Send less.")
    try:
        command = codec.decode(store.get(write.body) if write.body_is_blob else write.body, COMMANDS[write.command])
    except (KeyError, ValueError, RecursionError) as error:
        hint = "Use the same version of Goalkeeper as the server."
        raise BadInput("bad_request", f"The command {write.command[:80]!r} cannot be read: {error}.", hint) from None
    if _is_a_workers(command):
        require_worker(caller)
    named = {reference.digest for reference in references(command)}
    if not (caller.may("worker") or named <= sent):  # or naming a blob would be a way to read it
        raise Refused("no_authority", "An agent's command must bring the blobs that it names.", "Nothing was written.")
    return command


def require_worker(caller: Caller) -> None:
    if caller.role != "worker":
        raise Refused("no_authority", "Only a worker may do this.", "Start one with `goalkeeper daemon`.")


def _is_a_workers(command: Command) -> bool:
    """On one machine these are the owner's or anyone's. Here they record a verdict or a tree, or pose as a turn."""
    if isinstance(command, StartAttempt):
        return (command.host, command.wall, command.machine) != (CUSTOM, "off", "")
    return isinstance(command, Repin | BeginRollback)
