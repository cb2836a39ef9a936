"""A home for one trial, with nothing of the owner's in it but how the host reaches and signs in to its provider."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import tomlkit

from goalkeeper.errors import BadInput
from goalkeeper.hosts.base import Host
from goalkeeper.kernel.base import Value
from goalkeeper.sandbox.places import real, setting, user_home
from goalkeeper.store.codec import digest
from goalkeeper.whole_files import write_whole
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.objects import SYMLINK

Keys = tuple[str, ...]

_LEADS_HOME = re.compile(
    r"GOALKEEPER_.*|XDG_.*_HOME|.*_CACHE(_DIR|_FOLDER|_PATH)?|(CODEX|DSH|GEMINI_CLI)_HOME|(CLAUDE|CURSOR)_CONFIG_DIR"
    r"|OPENCODE_CONFIG(_DIR)?|GIT_CONFIG_GLOBAL|ZDOTDIR|HOME"
    # A package cache of the owner's would carry files from one trial to the next.
    r"|GO(CACHE|MODCACHE|PATH|ENV)|(CARGO|COREPACK|GRADLE_USER|PNPM)_HOME|(CARGO_TARGET|CCACHE|DENO|NPM_CONFIG_STORE)_DIR"
    r"|NUGET_PACKAGES|YARN_GLOBAL_FOLDER|MAVEN_USER_HOME|.*_GYP_DEVDIR",
    re.IGNORECASE,
)
_WHOLE: Keys = ()
_CODEX_KEYS = (
    *("model_provider", "model_providers", "openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store"),
    *("forced_login_method", "forced_chatgpt_workspace_id", "analytics", "check_for_update_on_startup"),
)
# By host, the files of its own folder that are carried in. A whole one is a sign-in, which the host may refresh.
_CARRIED: Mapping[str, Mapping[str, Keys]] = {
    "codex": {"auth.json": _WHOLE, ".env": _WHOLE, "config.toml": _CODEX_KEYS},
    "claude": {".credentials.json": _WHOLE, "settings.json": ("env", "apiKeyHelper", "forceLoginMethod")},
    "gemini": {"oauth_creds.json": _WHOLE, ".env": _WHOLE, "settings.json": ("security", "privacy")},
    "opencode": {"auth.json": _WHOLE},
    "deepseek": {".credentials.yaml": _WHOLE, ".env": _WHOLE},
}
_LARGEST_BYTES = 1_000_000


class _Loan(Value, frozen=True):
    original: str
    copy: str
    sha256: str  # of what both held when they were last the same


def passed_on(owners: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in owners.items() if not _LEADS_HOME.fullmatch(name)}


def furnish(home: Path, hosts: Sequence[Host], owners: Mapping[str, str], loans_file: Path) -> dict[str, str]:
    """Make the trial's home, and return its environment."""
    env = passed_on(owners) | {"HOME": str(home)}
    home.mkdir(mode=0o700)
    (home / ".gitconfig").write_text("[user]\nname = Agent\nemail = agent@localhost\n")
    loans = []
    pairs = (pair for host in hosts for pair in zip(_carried(host, owners), _carried(host, env), strict=True))
    for (original, keys), (copy, _) in pairs:
        if original.is_file():
            copy.parent.mkdir(parents=True, exist_ok=True)
            write_whole(copy, content := _part_of(original, keys) if keys else original.read_bytes())
            if not keys and original.name != ".env":
                loans.append(_Loan(str(real(original)), str(copy), digest(content)))
    write_whole(loans_file, msgspec.json.encode(loans))
    return env


def keep_sign_in_current(loans_file: Path) -> None:
    """A refresh token works once, so the side that was refreshed is copied to the other. If both were, neither is."""
    if loans_file.exists():
        loans = msgspec.json.decode(loans_file.read_bytes(), type=list[_Loan])
        if (settled := list(map(_settled, loans))) != loans:
            write_whole(loans_file, msgspec.json.encode(settled))


def _settled(loan: _Loan) -> _Loan:
    contents = {path: _sign_in_at(path) for path in (loan.original, loan.copy)}
    changed = [(path, content) for path, content in contents.items() if content and digest(content) != loan.sha256]
    if not changed or not all(contents.values()) or len({content for _, content in changed}) > 1:
        return loan
    source, content = changed[0]
    write_whole(Path(loan.copy if source == loan.original else loan.original), content)
    return _Loan(loan.original, loan.copy, digest(content))


def _sign_in_at(path: str) -> bytes | None:
    """Read a sign-in file, or return None for a link, which the agent may have made, and for a half-written file."""
    with suppress(ValueError), disk.opened(path) as file:
        if file and file.mode != SYMLINK and file.blob.size_bytes < _LARGEST_BYTES and str(real(path)) == path:
            content = b"".join(file.blob.chunks)
            return content if not path.endswith(".json") or json.loads(content) else None
    return None


def _carried(host: Host, env: Mapping[str, str]) -> Iterator[tuple[Path, Keys]]:
    if (home := host.home(env)) is None:
        return
    yield from ((home.folder / name, keys) for name, keys in _CARRIED.get(host.name, {}).items())
    config = setting(env, "XDG_CONFIG_HOME", user_home(env) / ".config")
    match host.name:
        case "claude":
            yield home.shared[0].path, ("oauthAccount", "primaryApiKey", "customApiKeyResponses")
        case "opencode":
            yield config / "opencode/opencode.json", ("provider",)
        case "cursor":
            yield config / "cursor/auth.json", _WHOLE


def _part_of(file: Path, keys: Keys) -> bytes:
    is_toml = file.suffix == ".toml"
    try:
        text = file.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text) if is_toml else msgspec.json.decode(text.strip() or "{}", type=dict[str, object])
    except ValueError as error:
        raise BadInput("host_settings", f"{file} cannot be read: {error}.", "Correct it, then run again.") from None
    kept = {key: values[key] for key in keys if key in values}
    return (tomlkit.dumps(kept) if is_toml else json.dumps(kept)).encode()
