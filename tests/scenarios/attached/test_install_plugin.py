"""OpenCode's plugin in Node, with the real hooks. OpenCode's calls are replayed, because it is slow to start."""

import json
import subprocess

import pytest

from goalkeeper.attached.install.installer import Installer
from goalkeeper.attached.install.launcher import Launcher
from support.owner import SOLVE
from support.tools import system_tool

SESSION = """
import { execSync } from "node:child_process";
import { Goalkeeper } from "./plugin.mjs";
const seen = { prompts: [], system: [] };
const client = {
  tui: { showToast: async () => {} },
  session: { promptAsync: async ({ body }) => seen.prompts.push(body.parts[0].text) },
};
const plugin = await Goalkeeper({ client, directory: process.cwd() });
const event = (type, more) => plugin.event({ event: { type, properties: { sessionID: "root", ...more } } });
const type = async (text, parts = [{ type: "text", text }]) => {
  await plugin["chat.message"]({ sessionID: "root" }, { message: {}, parts });
  return parts[0].text;
};

seen.message = await type("/goalkeeper \\n\\nThe skill.");
await event("session.created", { sessionID: "child", info: { id: "child", parentID: "root" } });
const args = { filePath: `${process.env.GOALKEEPER_HOME}/store.db`, content: "" };
seen.denial = await plugin["tool.execute.before"]({ tool: "write", sessionID: "child" }, { args }).catch(String);
await event("session.compacted");
await plugin["experimental.chat.system.transform"]({ sessionID: "root" }, seen);
await event("session.error", { error: { name: "MessageAbortedError" } });
await event("session.idle");
seen.afterInterrupt = seen.prompts.length;
await type("Go on.");
await Promise.all([event("session.idle"), event("session.idle")]);
await type(seen.prompts[0] ?? "");
execSync(process.argv[2]);
await event("session.idle");
console.log(JSON.stringify(seen));
"""


@pytest.fixture
def session(owner):
    def run(launcher=None):
        Installer(owner.env, ["opencode"], launcher).install()
        (owner.folder / "home/.config/opencode/plugins/goalkeeper.js").rename(owner.folder / "plugin.mjs")
        (owner.folder / "session.mjs").write_text(SESSION)
        argv = [system_tool("node"), owner.folder / "session.mjs", SOLVE]
        return json.loads(subprocess.check_output(argv, cwd=owner.repo, env=owner.env, timeout=120))

    return run


def test_it_attaches_denies_reminds_and_sends_the_agent_back_until_the_checks_pass(owner, session):
    owner.start()

    seen = session()

    assert "Make the calculator work." in seen["message"]
    assert "Goalkeeper's" in seen["denial"]
    assert "Make the calculator work." in seen["system"][0]
    assert (seen["afterInterrupt"], len(seen["prompts"])) == (0, 1)
    assert owner.json("status")["state"] == "complete"


def test_once_goalkeeper_is_gone_it_changes_nothing(owner, session):
    seen = session(Launcher.running()._replace(witness=str(owner.folder / "gone")))

    assert seen == {"message": "/goalkeeper \n\nThe skill.", "prompts": [], "system": [], "afterInterrupt": 0}
