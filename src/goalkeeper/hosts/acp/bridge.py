"""The protocol's client. It runs inside the wall, takes one prompt through the agent, and prints what happens."""

import asyncio
import os
import signal
import sys
from typing import Any, cast

import acp
import msgspec
from acp import schema

from goalkeeper.hosts import tools
from goalkeeper.hosts.acp.messages import LOST_SESSION, UNUSABLE, Line, Orders
from goalkeeper.kernel.budget.usage import Usage

LONGEST_MESSAGE_BYTES = 50_000_000


def tell(line: Line) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(line) + b"\n")
    sys.stdout.buffer.flush()


class _Client:
    """It offers no files and no terminal, so the agent uses its own, inside the wall."""

    def __init__(self, allowed_kinds: list[str] | None) -> None:
        self._allowed_kinds = allowed_kinds
        self._titles: dict[str, str] = {}
        self.has_prompted = False  # a session that is loaded tells its whole past first

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Never `always`, which would change the owner's own settings."""
        is_allowed = self._allowed_kinds is None or tool_call.kind in self._allowed_kinds
        for option in options:
            if option.kind == ("allow_once" if is_allowed else "reject_once"):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update if self.has_prompted else None:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                tell(Line("text", text))
            case schema.ToolCallStart() | schema.ToolCallProgress() as call:
                if call.title and call.title != self._titles.get(call.tool_call_id):
                    self._titles[call.tool_call_id] = call.title
                    tell(Line("tool", f"$ {call.title}" if call.kind == "execute" else call.title))
                for part in call.content or () if call.status in ("completed", "failed") else ():
                    if isinstance(part, schema.ContentToolCallContent):
                        tell(Line("output", getattr(part.content, "text", "")))
            case schema.UsageUpdate() as used:
                tell(Line("usage", context=used.used, window=used.size, total=_total_in(used)))


def _total_in(update: schema.UsageUpdate) -> Usage:
    """The protocol counts cached tokens within the input, and thoughts within the output."""
    usd = update.cost.amount if update.cost and update.cost.currency == "USD" else 0.0
    if (tokens := update.cumulative_usage) is None:
        return Usage(usd=usd)
    read, write, thoughts = tokens.cached_read_tokens or 0, tokens.cached_write_tokens or 0, tokens.thought_tokens or 0
    output = tokens.output_tokens or 0
    return Usage(tokens.total_tokens - output - read - write, read, write, output - thoughts, thoughts, usd)


async def _converse(orders: Orders, prompt: str) -> None:
    pipe = asyncio.subprocess.PIPE
    # In a session of its own, so that the signal which ends a turn reaches it as a cancellation.
    process = await asyncio.create_subprocess_shell(
        orders.command, stdin=pipe, stdout=pipe, start_new_session=True, limit=LONGEST_MESSAGE_BYTES
    )
    client = _Client(orders.allowed_kinds)
    agent = acp.connect_to_agent(cast("acp.Client", client), process.stdin, process.stdout, use_unstable_protocol=True)
    try:
        session = await _open_session(agent, orders)
        tell(Line("session", session))
        loop, client.has_prompted = asyncio.get_running_loop(), True
        loop.add_signal_handler(signal.SIGINT, lambda: loop.create_task(agent.cancel(session_id=session)))
        answer = await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=prompt)])
        tell(Line("ended", answer.stop_reason))
    except acp.RequestError as error:
        tell(Line("failed", f"{error} {error.data or ''}".strip(), error.code))
    except ConnectionError:
        if not client.has_prompted:  # a later end is a crash, and is tried again
            tell(Line("failed", "The command ended without speaking the Agent Client Protocol", UNUSABLE))
    await agent.close()
    if process.stdin:
        process.stdin.close()
    await asyncio.wait([asyncio.create_task(process.wait())], timeout=2)  # so that it can save its session


async def _open_session(agent: acp.Agent, orders: Orders) -> str:
    greeting = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    can = greeting.agent_capabilities or schema.AgentCapabilities()
    setting: dict[str, Any] = {"cwd": os.getcwd(), "mcp_servers": []}
    if can.session_capabilities and can.session_capabilities.additional_directories:
        setting["additional_directories"] = [orders.exchange]
    if orders.tool_variables is not None:
        env = [schema.EnvVariable(name=name, value=value) for name, value in orders.tool_variables.items()]
        server = schema.McpServerStdio(name=tools.NAME, command=tools.COMMAND[0], args=[*tools.COMMAND[1:]], env=env)
        setting["mcp_servers"] = [server]
    if orders.session and can.load_session:
        try:
            loaded = await agent.load_session(session_id=orders.session, **setting)
        except acp.RequestError as error:
            raise acp.RequestError(LOST_SESSION, f"The session cannot be loaded: {error}") from None
        session, options = orders.session, loaded and loaded.config_options
    else:
        opened = await agent.new_session(**setting)
        session, options = opened.session_id, opened.config_options
    if orders.model:
        choice = next((option for option in options or () if option.category == "model"), None)
        if choice is None:
            raise acp.RequestError(UNUSABLE, "The agent offers no choice of model. Name the model in its command")
        await agent.set_config_option(config_id=choice.id, session_id=session, value=orders.model)
    return session


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        given = msgspec.json.decode(file.read(), type=Orders)
    asyncio.run(_converse(given, sys.stdin.buffer.read().decode(errors="replace")))
