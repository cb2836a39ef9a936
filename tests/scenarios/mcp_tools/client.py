"""The SDK's own client on `goalkeeper mcp`, for tests that are not asynchronous."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from support.owner import BIN

# How the real Codex and Claude Code open a connection.
OPENING = ("server/discover", "tools/list")
ENVELOPE = {
    "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
}
SECRET = "quince"
HOLDOUT = f"import calc\nassert calc.double(21) == 42, '{SECRET}'\n"
HIDDEN = {"id": "holdout", "run": f"PYTHONPATH=. python holdout/{SECRET}.py", "hidden": {"holdout": "../private"}}


def hide_a_check(owner):
    (owner.folder / "private").mkdir()
    (owner.folder / "private" / f"{SECRET}.py").write_text(HOLDOUT)
    return HIDDEN


class Tools:
    def __init__(self, portal, client):
        self.portal = portal
        self.client = client
        self.heard = []

    def __call__(self, name, *, fails=False, **arguments):
        result = self.portal.call(self.client.call_tool, name, arguments)
        self.heard.append(result.content[0].text)
        assert result.is_error == fails, self.heard[-1]
        return self.heard[-1]

    def listed(self):
        tools = self.portal.call(self.client.list_tools).tools
        return [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]


@contextmanager
def connected(owner, *flags, env=(), mode="legacy"):
    command = StdioServerParameters(
        command=str(BIN / "goalkeeper"), args=["mcp", *flags], cwd=owner.repo, env=owner.env | dict(env)
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(command, mode=mode)) as client:
        yield Tools(portal, client)
