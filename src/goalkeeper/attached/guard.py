"""What an attached agent may not do, said before its tool runs. It stops accidents, and a script gets past it."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from goalkeeper.attached.protocol import HookCall
from goalkeeper.shell import ShellCommand, all_commands_in, unwrapped
from goalkeeper.store.home import Home

_READING = ("status", "cost", "progress", "help", "todo list", "gate list", "goal pins", "quota should-run")
_WRAPPERS = ("sudo", "command", "uv", "poetry", "pipx", "run", "-n", "-p")  # as in `sudo -n` and `time -p`
_DEEPEST = 4  # of shells that start shells
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "dir_path", "target_file")
_PATCH_KEYS = ("command", "cmd", "patchText", "patch", "input")
_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$"
_OWNERS = "`goalkeeper {}` is the owner's command. The checks run when you stop. To ask, give the outcome `ask`."
_STATE = "{} is Goalkeeper's state folder, which is not the agent's to read or change."


def objection(call: HookCall, env: Mapping[str, str], home: Home) -> str | None:
    """Say why this use of a tool is denied, or return None if it may run."""
    given, tool = call.tool_input, call.text("tool_name")
    script = given.get("command") or given.get("cmd")
    folder = os.path.join(call.folder, str(given.get("workdir") or ""))
    commands = list(_commands_run_by(script)) if isinstance(script, str) and tool != "apply_patch" else []
    if words := next(filter(None, map(_owners_words, commands)), None):
        return _OWNERS.format(words)
    named = _paths_in(given)
    named += [word for each in commands for word in (*unwrapped(each.words)[1:], *each.redirects.values())]
    if any(_is_in_state_folder(word, folder, env, home) for word in named):
        return _STATE.format(home.path)
    return None


def _commands_run_by(script: str, depth: int = 0) -> Iterator[ShellCommand]:
    for command in all_commands_in(script):
        yield command
        program, arguments = _program_of(command)
        if program in ("sh", "bash", "zsh") and len(arguments) > 1 and depth < _DEEPEST:
            yield from _commands_run_by(arguments[-1], depth + 1)


def _program_of(command: ShellCommand) -> tuple[str, list[str]]:
    """Give the name of the program, or of the module that Python runs, and its arguments."""
    first, *arguments = unwrapped(command.words, _WRAPPERS) or [""]
    if os.path.basename(first).startswith("python") and len(arguments) > 1 and arguments[0] == "-m":
        return arguments[1], arguments[2:]
    return os.path.basename(first), arguments


def _owners_words(command: ShellCommand) -> str | None:
    """Give the name of the owner's command that this runs, if it runs one."""
    program, arguments = _program_of(command)
    if program != "goalkeeper" or {"-h", "--help"} & set(arguments):
        return None
    with_values = zip(["", *arguments], arguments, strict=False)
    words = [word for flag, word in with_values if word[:1] != "-" and flag not in ("-g", "--goal-id", "--project")]
    return None if not words or words[0] in _READING or " ".join(words[:2]) in _READING else " ".join(words[:2])


def _is_in_state_folder(word: str, folder: str, env: Mapping[str, str], home: Home) -> bool:
    for name in ("GOALKEEPER_HOME", "XDG_STATE_HOME", "HOME") if "$" in word else ():
        word = word.replace(f"${{{name}}}", env.get(name, "")).replace(f"${name}", env.get(name, ""))
    if word.startswith("~/"):
        word = env.get("HOME", "") + word[1:]
    return "\0" not in word and f"{os.path.realpath(os.path.join(folder, word))}/".startswith(f"{home.path}/")


def _paths_in(given: Mapping[str, Any]) -> list[str]:
    """Give the files that a tool's input names."""
    patches = (text for key in _PATCH_KEYS if isinstance(text := given.get(key), str) and "*** Begin Patch" in text)
    patched = [path.strip() for patch in patches for path in re.findall(_PATCHED_FILE, patch)]
    return [*(str(given[key]) for key in _PATH_KEYS if given.get(key)), *patched]
