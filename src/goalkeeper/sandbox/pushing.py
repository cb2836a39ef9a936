"""Git's settings for a turn: a push is refused with the reason, and nothing asks for the owner's keys."""

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from goalkeeper.kernel.gates.network import PUSH_REFUSAL
from goalkeeper.sandbox.git_dirs import remotes_of
from goalkeeper.sandbox.places import real, within

_ELSEWHERE = ("https://", "ssh://", "git@")
_INSTEAD = "url.goalkeeper::"  # git hands such a URL to `git remote-goalkeeper`, which may be an alias


def refusing_pushes(env: Mapping[str, str], workspace: Path, writable: Iterable[Path], record: Path) -> dict[str, str]:
    """A push makes the file `record`. A project's tests may still push to repositories of their own making."""
    opened = [real(path) for path in writable]
    refuse = f"!echo {shlex.quote(PUSH_REFUSAL)} >&2; touch {shlex.quote(str(record))}; exit 1; :"
    settings = [("alias.remote-goalkeeper", refuse), ("commit.gpgsign", "false"), ("tag.gpgsign", "false")]
    settings += [(f"{_INSTEAD}.pushInsteadOf", start) for start in _ELSEWHERE]
    remotes = remotes_of(workspace)
    fetched = [url for key, url in remotes if key.endswith(".url")]
    for key, url in remotes:
        if ":" not in url and within(real(workspace / url), *opened):
            continue
        if key.endswith(".url"):
            settings.append((f"{_INSTEAD}.pushInsteadOf", url))
        elif not any(each.startswith(url) for each in fetched):  # only the rule for both ways rewrites a `pushurl`
            settings.append((f"{_INSTEAD}.insteadOf", url))
    words = (f"{_quoted(key)}={_quoted(value)}" for key, value in settings)
    # One variable, since a host that drops names with KEY in them would break git's numbered ones.
    return {**env, "GIT_CONFIG_PARAMETERS": " ".join([env.get("GIT_CONFIG_PARAMETERS", ""), *words]).strip()}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
