// OpenCode's own stream leaves out sub-agents, models and retries.
import { compacted, report, takeNews } from "./turn.mjs";

export const Goalkeeper = async () => {
  const children = new Set();
  const messages = new Map();
  report({});

  function charge(part) {
    const message = messages.get(part.messageID) ?? {};
    const { input, output, reasoning, cache } = part.tokens;
    report({
      id: part.id,
      model: message.modelID ? `${message.providerID}/${message.modelID}` : "",
      agent: message.summary ? "compaction" : children.has(part.sessionID) ? (message.agent ?? "sub-agent") : "",
      input,
      cache_read: cache.read,
      cache_write: cache.write,
      output,
      reasoning,
      usd: part.cost,
    });
  }

  return {
    async event({ event: { type, properties } }) {
      const { info, part, status, sessionID } = properties ?? {};
      if ((type === "session.created" || type === "session.updated") && info.parentID) children.add(info.id);
      if (type === "message.updated" && info.role === "assistant") messages.set(info.id, info);
      if (type === "message.part.updated" && part.type === "step-finish") charge(part);
      if (type === "session.compacted" && !children.has(sessionID)) compacted();
      if (type === "session.status" && status.type === "retry") {
        report({ retry_at: status.next / 1000, message: status.message });
      }
    },
    async "chat.params"({ sessionID, model }) {
      if (!children.has(sessionID) && model?.limit?.context) report({ window: model.limit.context });
    },
    async "tool.execute.after"({ sessionID }, result) {
      const news = result && !children.has(sessionID) && takeNews();
      if (!news) return;
      if (Array.isArray(result.content)) result.content.push({ type: "text", text: news }); // an MCP tool's
      else result.output += `\n\n${news}`;
    },
  };
};
