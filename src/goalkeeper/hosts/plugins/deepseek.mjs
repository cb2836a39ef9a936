// DeepSeek Harness's own stream leaves out sub-agents, compaction and models, and tells usage only after a step's tools.
import { randomUUID } from "node:crypto";
import { compacted, report, takeNews } from "./turn.mjs";

export const name = "goalkeeper";

const isMain = (session) => session?.header?.origin !== "subagent";
const usageIn = (stream) => stream?.findLast((entry) => entry.chunk?.type === "usage")?.chunk.usage;

function charge(usage, model, agent) {
  if (!usage) return;
  const reasoning = Math.min(usage.reasoningTokens ?? 0, usage.outputTokens);
  report({
    model,
    agent,
    input: usage.inputTokens,
    cache_read: usage.cacheReadTokens,
    cache_write: usage.cacheWriteTokens,
    output: usage.outputTokens - reasoning,
    reasoning,
  });
}

export function apply(ctx) {
  const models = new WeakMap();
  report({});

  ctx.on("session/event", (session, { type, data }) => {
    const agent = isMain(session) ? "" : "sub-agent";
    if (type === "request/header") models.set(session, data.header.config.model);
    if (type === "request/context" && !agent) report({ window: data.contextWindow });
    if (type === "assistant/attempt") charge(usageIn(data.stream), models.get(session), agent);
    if (type === "assistant/message") charge(data.usage ?? usageIn(data.stream), data.message.source?.model, agent);
    if (type === "compaction/summary") {
      charge(data.usage, data.model, "compaction");
      if (!agent) compacted();
    }
  });

  ctx.on("tools/post-execute", async (call, _result, next) => {
    const decision = await next();
    const text = isMain(call.agent?.session) && takeNews();
    if (!text) return decision;
    const message = { id: randomUUID(), role: "user", content: [{ type: "text", text }], source: { kind: name } };
    return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), message] };
  });
}
