"""OpenCode, Gemini CLI and DeepSeek Harness, set up as a user would for the scripted model. Only `Offline` calls it."""

import json
import os
from pathlib import Path

from support.tools import pinned_tool, unavailable

# The hosts read these whatever HOME says.
MACHINE_SETTINGS = (Path("/etc/opencode"), Path("/etc/gemini-cli"))


def set_up(name, home, url, env):
    for settings in filter(Path.exists, MACHINE_SETTINGS):
        unavailable(f"{settings} would configure the agent under test")
    program, configure = _HOSTS[name]
    # A link in a folder of its own, so that only this host is found, and not the Python that lies beside `dsh`.
    folder = home / ".local" / "bin"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / program).symlink_to(pinned_tool(program))
    env.update(configure(home, url), PATH=f"{folder}{os.pathsep}{env['PATH']}")


def _opencode(home, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"m1": {"limit": {"context": 1_000_000, "output": 8000}}},
    }
    _write(home / ".config/opencode/opencode.json", {"model": "mock/m1", "provider": {"mock": provider}})
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    return {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches} | {"npm_config_offline": "true"}


def _gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "maxAttempts": 1},
        "model": {"name": "gemini-2.5-pro"},
    }
    _write(home / ".gemini/settings.json", settings)
    return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}


def _deepseek(home, url):
    no_retries = {"id": "llm-deepseek", "config": {"retryPolicy": {"mode": "normal", "maxRetries": 0}}}
    _write(home / ".dsh/cordis.patch.yml", [no_retries])
    return {"DSH_TELEMETRY_DISABLED": "1", "DEEPSEEK_API_KEY": "dummy", "DEEPSEEK_BASE_URL": url}


def _write(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


_HOSTS = {"opencode": ("opencode", _opencode), "gemini": ("gemini", _gemini), "deepseek": ("dsh", _deepseek)}
