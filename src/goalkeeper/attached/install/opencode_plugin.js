// OpenCode has no command hooks. This calls Goalkeeper's, with Claude Code's shapes both ways.
import { spawn } from "node:child_process";

const TOOLS = { bash: "Bash", edit: "Edit", multiedit: "MultiEdit", write: "Write", read: "Read" };
const FIELDS = { filePath: "file_path", oldString: "old_string", newString: "new_string", patchText: "command" };

// A hook that fails or is gone answers nothing, so it never holds OpenCode up.
function call(event, input) {
  return new Promise((resolve) => {
    const { command, timeout } = HOOKS[event];
    const child = spawn("/bin/sh", ["-c", `exec ${command}`], { timeout, stdio: ["pipe", "pipe", "ignore"] });
    let reply = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (reply += text));
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
    child.on("error", () => resolve({}));
    child.on("close", () => {
      try {
        resolve(JSON.parse(reply) ?? {});
      } catch {
        resolve({});
      }
    });
  });
}

const contextOf = (reply) => reply.hookSpecificOutput?.additionalContext;

const toolFields = ({ tool, callID }, args) => ({
  tool_name: TOOLS[tool] ?? tool,
  tool_input: Object.fromEntries(Object.entries(args ?? {}).map(([key, value]) => [FIELDS[key] ?? key, value])),
  tool_use_id: callID,
});

export const Goalkeeper = async ({ client, directory }) => {
  const parents = new Map(); // of sub-agents' sessions
  const sessions = new Map();
  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id);

  async function hook(event, name, id, fields) {
    const agent = parents.has(id) ? { agent_id: id } : {};
    const reply = await call(event, { session_id: rootOf(id), cwd: directory, ...agent, hook_event_name: name, ...fields });
    const message = reply.systemMessage;
    if (message) client.tui.showToast({ body: { title: "Goalkeeper", message, variant: "info" } }).catch(() => {});
    return reply;
  }

  async function stop(id, session) {
    session.working = false; // OpenCode may say twice that it is idle
    const fields = { stop_hook_active: session.continued, last_assistant_message: session.lastText ?? "" };
    const reply = await hook("stop", "Stop", id, fields);
    const text = reply.decision === "block" ? reply.reason : contextOf(reply);
    if (!text) return;
    session.sent = text;
    const { agent, model } = session;
    await client.session.promptAsync({ path: { id }, body: { agent, model, parts: [{ type: "text", text }] } });
  }

  async function end(id) {
    if (sessions.delete(id)) await hook("end", "SessionEnd", id, { reason: "other" });
  }

  return {
    async "chat.message"({ sessionID: id }, { message, parts }) {
      if (parents.has(id)) return;
      const replies = [];
      if (!sessions.has(id)) {
        sessions.set(id, {});
        replies.push(await hook("start", "SessionStart", id, { source: "startup" }));
      }
      const session = sessions.get(id);
      const part = parts.find((each) => each.type === "text" && !each.synthetic);
      const continued = part !== undefined && part.text === session.sent;
      Object.assign(session, { working: true, continued, sent: null, agent: message.agent, model: message.model });
      if (!part || continued) return;
      const prompt = /^\/goalkeeper\b.*/.exec(part.text)?.[0].trim() ?? part.text;
      const reply = await hook("prompt", "UserPromptSubmit", id, { prompt });
      const refusal = reply.decision === "block" && `Goalkeeper: ${reply.reason}`;
      part.text = [part.text, ...[...replies, reply].map(contextOf), refusal].filter(Boolean).join("\n\n");
    },

    async "tool.execute.before"(input, { args }) {
      // OpenCode also offers the model Claude Code's skills, and ignores what they say of who may invoke them.
      if (input.tool === "skill" && args?.name === "goalkeeper") throw new Error("Only the user invokes this skill.");
      const reply = await hook("before-tool", "PreToolUse", input.sessionID, toolFields(input, args));
      const { permissionDecision, permissionDecisionReason } = reply.hookSpecificOutput ?? {};
      if (permissionDecision === "deny") throw new Error(permissionDecisionReason);
    },

    async "tool.execute.after"(input, output) {
      const fields = { ...toolFields(input, input.args), tool_response: output?.output };
      const text = contextOf(await hook("after-tool", "PostToolUse", input.sessionID, fields));
      if (!text || !output) return;
      if (Array.isArray(output.content)) output.content.push({ type: "text", text }); // an MCP tool's
      else output.output = `${output.output ?? ""}\n\n${text}`;
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      if (sessions.has(sessionID)) sessions.get(sessionID).lastText = text;
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = await sessions.get(sessionID)?.reminder;
      if (text) system.push(text);
    },

    async event({ event: { type, properties } }) {
      const id = properties?.sessionID ?? properties?.info?.id;
      const session = sessions.get(id);
      if (type === "session.created" && properties.info.parentID) parents.set(id, properties.info.parentID);
      if (!session) return;
      if (type === "session.compacted") {
        session.reminder = hook("start", "SessionStart", id, { source: "compact" }).then(contextOf);
      }
      // An interrupted or failed turn is no stop. An overflow is followed by a compaction, and the turn goes on.
      if (type === "session.error" && properties.error?.name !== "ContextOverflowError") session.working = false;
      if (type === "session.idle" && session.working) await stop(id, session).catch(() => {});
      if (type === "session.deleted") await end(id);
    },

    async dispose() {
      await Promise.all([...sessions.keys()].map(end));
    },
  };
};
