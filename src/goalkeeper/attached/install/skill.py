"""The skill, in the form that each host takes. The hooks do the work, so it is short."""

import json
from importlib.resources import files

from goalkeeper.attached.install.launcher import Launcher
from goalkeeper.attached.install.parts import MARK, NAME

_PURPOSE = "Attach this session to a Goalkeeper goal, or let go with `stop`. Only for the user to invoke."
_INSTRUCTIONS = """\
The user has typed `/goalkeeper [GOAL]` to attach this session to a Goalkeeper goal, or `/goalkeeper stop` to let go.
In Codex it is `$goalkeeper`. Goalkeeper's hook has seen that, and its answer comes with the user's message.
In Cursor it comes with the result of your first tool call, so begin by running `pwd`.

- If it gives you a goal, work on that, and report as it tells you. The owner's checks decide when the goal is done.
- If it says that it let go, or why it could not attach, tell the user and stop.
- If there is no answer from Goalkeeper, the session is not attached. Say so, and suggest `goalkeeper workflow-skills`,
  which shows whether the hooks are set up.

Only the owner starts a goal, with `goalkeeper start-goal` in a terminal. Never invoke this skill by yourself. Do not
use this host's own `/goal` or goal tools beside it: two loops must not drive one goal.
"""

# The same for every host, since users link one skills folder to several.
SKILL = f"""\
---
# {MARK}
name: {NAME}
description: {json.dumps(_PURPOSE)}
argument-hint: "[GOAL | stop]"
disable-model-invocation: true
---

{_INSTRUCTIONS}"""

CODEX_POLICY = f"""\
# {MARK}
policy:
  allow_implicit_invocation: false
"""

# In these two hosts only a command is the user's alone. The hook sees it expanded, so it opens with what was typed.
GEMINI_COMMAND = f"""\
# {MARK}
description = {json.dumps(_PURPOSE)}
prompt = '''
/{NAME} {{{{args}}}}

{_INSTRUCTIONS}'''
"""

OPENCODE_COMMAND = f"""\
---
# {MARK}
description: {json.dumps(_PURPOSE)}
---
/{NAME} $ARGUMENTS

{_INSTRUCTIONS}"""


def opencode_plugin(launcher: Launcher, timeouts_s: dict[str, int]) -> str:
    hooks = {
        event: {"command": launcher.hook("opencode", event), "timeout": timeout_s * 1000}
        for event, timeout_s in timeouts_s.items()
    }
    source = files(__package__).joinpath("opencode_plugin.js").read_text(encoding="utf-8")
    return f"// {MARK}\nconst HOOKS = {json.dumps(hooks, indent=2)};\n\n{source}"
