"""What a host's hook is told and how it must answer. Only this module knows how the hosts differ in that."""

import re
from typing import Any, NamedTuple

HOSTS = ("claude", "codex", "gemini", "cursor", "opencode")
EVENTS = ("start", "prompt", "before-tool", "after-tool", "stop", "end")

# Each host's names for those events. Codex and the plugin for OpenCode use Claude Code's.
CLAUDE_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before-tool",
    "PostToolUse": "after-tool",
    "Stop": "stop",
    "SessionEnd": "end",
}
GEMINI_EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before-tool",
    "AfterTool": "after-tool",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
CURSOR_EVENTS = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before-tool",
    "postToolUse": "after-tool",
    "stop": "stop",
    "sessionEnd": "end",
}
_TAKE_CONTEXT = ("start", "prompt", "after-tool")
_TYPED = r"\s*[/$]goalkeeper(?:[ \t]+(\S+)[^\n]*)?[ \t]*(?:\n|\Z)"
_CODEX_APP_MENTION = r"\A\s*\[\$goalkeeper\]\([^)\n]*\)"


class HookCall(NamedTuple):
    host: str
    event: str
    payload: dict[str, Any]

    def text(self, *keys: str) -> str:
        return next((value for key in keys if isinstance(value := self.payload.get(key), str) and value), "")

    @property
    def session(self) -> str:
        if self.host == "cursor":
            return self.text("conversation_id", "session_id")
        return "" if "cursor_version" in self.payload else self.text("session_id")  # Cursor runs Claude's hooks too

    @property
    def folder(self) -> str:
        roots = self.payload.get("workspace_roots")
        return self.text("cwd") or (str(roots[0]) if isinstance(roots, list) and roots else ".")

    @property
    def from_sub_agent(self) -> bool:
        return bool(self.payload.get("agent_id"))

    @property
    def typed(self) -> str | None:
        """The word that the user typed after `/goalkeeper`, or None if the prompt is anything else."""
        if self.event != "prompt" or self.from_sub_agent:
            return None
        found = re.match(_TYPED, re.sub(_CODEX_APP_MENTION, "$goalkeeper", self.text("prompt")))
        return found and (found[1] or "")

    @property
    def tool_input(self) -> dict[str, Any]:
        given = self.payload.get("tool_input", self.payload)  # Cursor's shell hook has the command at the top
        return given if isinstance(given, dict) else {"command": given}

    @property
    def can_halt(self) -> bool:
        """Whether the answer to this hook can end the agent's work."""
        return self.host in ("claude", "gemini") and not self.from_sub_agent

    @property
    def takes_context(self) -> bool:
        return self.event in _TAKE_CONTEXT and (self.host, self.event) != ("cursor", "prompt")


class HookReply(NamedTuple):
    context: str = ""  # for the model
    notice: str = ""  # for the user
    deny: str = ""  # why the tool may not run
    go_on: str = ""  # at a stop: the next prompt
    halt: bool = False


def rendered(call: HookCall, reply: HookReply) -> dict[str, object]:
    if call.host == "cursor":
        return _for_cursor(call, reply)
    answer: dict[str, object] = {"systemMessage": reply.notice} if reply.notice else {}
    if reply.halt:
        answer |= {"continue": False, "stopReason": answer.pop("systemMessage", "")}
    if reply.go_on:
        answer |= {"decision": "block", "reason": reply.go_on}
    elif reply.deny and call.host == "gemini":
        answer |= {"decision": "deny", "reason": reply.deny}
    elif reply.deny:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reply.deny}
        added = {"additionalContext": reply.context} if reply.context else {}  # another hook's denial may hide ours
        answer["hookSpecificOutput"] = {"hookEventName": "PreToolUse", **denial, **added}
    elif reply.context and call.takes_context:
        names = {ours: name for name, ours in (GEMINI_EVENTS if call.host == "gemini" else CLAUDE_EVENTS).items()}
        event = call.text("hook_event_name") or names[call.event]  # after a failed tool it has another name
        answer["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": reply.context}
    return answer


def _for_cursor(call: HookCall, reply: HookReply) -> dict[str, object]:
    answer: dict[str, object] = {"user_message": reply.notice} if reply.notice else {}
    if reply.go_on:
        return answer | {"followup_message": reply.go_on}
    if reply.deny:
        return answer | {"permission": "deny", "agent_message": reply.deny, "user_message": reply.deny}
    if call.event == "prompt":
        return answer | {"continue": True}
    return answer | ({"additional_context": reply.context} if reply.context else {})
