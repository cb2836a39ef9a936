"""An agent on the protocol's official SDK that asks before it writes, reports its usage, and can be cancelled."""

import asyncio
import os
from pathlib import Path

import acp
from acp import schema

OPTIONS = [schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in ("allow_once", "reject_once")]


class Agent:
    def on_connect(self, client):
        self.client, self.cancelled = client, asyncio.Event()

    async def initialize(self, **_):
        capabilities = schema.AgentCapabilities(load_session=True)
        return schema.InitializeResponse(protocol_version=1, agent_capabilities=capabilities)

    async def new_session(self, **_):
        return schema.NewSessionResponse(session_id="s-1")

    async def load_session(self, session_id, **_):
        if session_id != "s-1":
            raise acp.RequestError.resource_not_found()
        return schema.LoadSessionResponse()

    async def cancel(self, **_):
        self.cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        asked, turn = prompt[0].text, int(os.environ["GOALKEEPER_TURN"])
        if asked == "Sign in.":
            raise acp.RequestError.auth_required()
        call = schema.ToolCallUpdate(tool_call_id="1", kind="edit")
        answer = await self.client.request_permission(session_id=session_id, tool_call=call, options=OPTIONS)
        if answer.outcome.option_id == "allow_once":
            Path(f"turn-{turn}.txt").write_text("Written.")
        if asked == "Wait.":
            await self._say(session_id, "waiting")
            await self.cancelled.wait()
        so_far = schema.CumulativeUsage(total_tokens=110 * turn, output_tokens=10 * turn, cached_read_tokens=60 * turn)
        cost = schema.Cost(amount=0.25 * turn, currency="USD")
        usage = schema.UsageUpdate(session_update="usage_update", used=5, size=9, cost=cost, cumulative_usage=so_far)
        await self.client.session_update(session_id=session_id, update=usage)
        stop = "cancelled" if self.cancelled.is_set() else "refusal" if asked == "Refuse." else "end_turn"
        return schema.PromptResponse(stop_reason=stop)

    async def _say(self, session_id, text):
        content = schema.TextContentBlock(type="text", text=text)
        update = schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)
        await self.client.session_update(session_id=session_id, update=update)


asyncio.run(acp.run_agent(Agent(), use_unstable_protocol=True))
