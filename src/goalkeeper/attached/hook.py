"""`goalkeeper hook HOST EVENT`. It runs around every tool of every session, so it loads only what the call needs."""

import os
import sys
import time
from collections.abc import Mapping

import msgspec

from goalkeeper.attached.protocol import EVENTS, HOSTS, HookCall, HookReply, rendered
from goalkeeper.errors import GoalkeeperError
from goalkeeper.runner.attached.attachment import Binding, Slot
from goalkeeper.store.home import Home

# Set inside the wall of `goalkeeper attach`. It names the hooks that count there, so that none is heard twice.
ATTACHED = "GOALKEEPER_ATTACHED"
_INSIDE = "GOALKEEPER_INSIDE"


def main(host: str, event: str, *, given: bool = False) -> int:
    """Answer one hook. It always returns 0: to a host, another exit code would be an error or an order to block."""
    call = HookCall(host, event, _payload())
    if host not in HOSTS or event not in EVENTS:
        print(f"Write: goalkeeper hook ({' | '.join(HOSTS)}) ({' | '.join(EVENTS)})", file=sys.stderr)
        return 0
    try:
        reply = _answer(call, os.environ, given=given)
    except Exception as error:  # whatever is broken here, the user's host must go on
        reply = apology(call, error)
    if answer := rendered(call, reply):
        sys.stdout.buffer.write(msgspec.json.encode(answer))
    return 0


def marker(host: str, *, given: bool) -> str:
    return f"{host} {'given' if given else 'installed'}"


def respond(call: HookCall, env: Mapping[str, str], home: Home) -> HookReply:
    slot = Slot(home, call.host, call.session)
    binding = slot.read()
    if binding is None and call.typed is None:
        return HookReply()
    if binding and call.event == "before-tool":
        return _before_tool(call, env, home, slot, binding)
    from goalkeeper.attached import binding as bindings

    return bindings.respond(call, env, home)


def apology(call: HookCall, error: Exception) -> HookReply:
    if call.event in ("before-tool", "after-tool"):  # it would be said at every tool
        return HookReply()
    cause = str(error) if isinstance(error, GoalkeeperError) else f"This is a bug: {error!r}."
    text = f"Goalkeeper could not do its part, so nothing was checked. {cause}".encode(errors="replace").decode()
    return HookReply(context=text if call.typed is not None else "", notice=text)


def _answer(call: HookCall, env: Mapping[str, str], *, given: bool) -> HookReply:
    if not call.session:
        return HookReply()
    if env.get(ATTACHED) == marker(call.host, given=given):
        from goalkeeper.sandbox import relay

        request = {key: value for key, value in call.payload.items() if key != "tool_response"}  # it can be huge
        return HookReply(*relay.call(env, {"hook": call.event, "payload": request}))
    if given or env.get(_INSIDE) or (env.get("GOALKEEPER_URL", "").startswith("relay:") and call.typed is None):
        return HookReply()
    return respond(call, env, Home.from_environment(env))


def _before_tool(call: HookCall, env: Mapping[str, str], home: Home, slot: Slot, binding: Binding) -> HookReply:
    from goalkeeper.attached import guard

    denial, reply = guard.objection(call, env, home) or "", HookReply()
    if (turn := binding.turn) is None:
        return HookReply(deny=denial)
    # No hook follows a tool that was denied, so an agent whose tools are all denied is charged here.
    if turn.halt or slot.tool_unmetered.exists() or turn.expires_at.timestamp() <= time.time():
        from goalkeeper.attached import binding as bindings

        reply = bindings.respond(call, env, home)
    else:
        slot.beat()
    slot.tool_unmetered.touch()
    return reply._replace(deny=reply.deny or denial)


def _payload() -> dict[str, object]:
    try:
        text = sys.stdin.buffer.read()
        try:
            payload = msgspec.json.decode(text)
        except ValueError:  # a host that cuts text in the middle of a character sends what msgspec refuses
            import json

            payload = json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    except (OSError, ValueError, RecursionError, AttributeError):
        return {}
    return payload if isinstance(payload, dict) else {}
