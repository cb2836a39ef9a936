"""Each host gets its own sign-in, keys and endpoints through the wall, and no other's."""

import json
from pathlib import Path

import pytest

from goalkeeper.hosts.admission import Admission
from goalkeeper.hosts.registry import load
from goalkeeper.sandbox import network
from goalkeeper.sandbox.confinement import Confinement

FILES = (".aws/credentials", ".config/gcloud/token", ".codex/auth.json", ".claude/.credentials.json", ".ssh/key")
SECRETS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "GATEWAY_KEY", "DOCS_TOKEN", "GH_TOKEN")
ADDRESSES = (
    *("api.openai.com", "api.anthropic.com", "bedrock-runtime.eu-west-1.amazonaws.com", "bucket.s3.amazonaws.com"),
    *("us-east5-aiplatform.googleapis.com", "gateway.example", "mcp.example", "localhost:4000", "other.example"),
)
CODEX = """
shell_environment_policy.exclude = ["AWS_SECRET_ACCESS_KEY"]
# base_url = "https://other.example"
[model_providers.ours]
base_url = "https://gateway.example/v1"
env_key = "GATEWAY_KEY"
[mcp_servers.docs]
url = "https://mcp.example/mcp"
bearer_token_env_var = "DOCS_TOKEN"
"""
SERVER = {"url": "https://mcp.example", "headers": {"Authorization": "Bearer ${DOCS_TOKEN}"}}
CLAUDE_STATE = json.dumps({"mcpServers": {"docs": SERVER}, "tips": {"url": "https://other.example"}})
CLAUDE = {"api.anthropic.com", "ANTHROPIC_API_KEY", ".claude"}


@pytest.mark.parametrize(
    ("host", "variables", "files", "expected"),
    [
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "0"}, {}, CLAUDE),
        ("claude", {}, {".claude.json": CLAUDE_STATE}, CLAUDE | {"mcp.example", "DOCS_TOKEN"}),
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, CLAUDE | {ADDRESSES[2], "AWS_SECRET_ACCESS_KEY", ".aws"}),
        (
            "claude",
            {},
            {".claude/settings.json": '{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}'},
            CLAUDE | {ADDRESSES[4], ".config"},
        ),
        (
            "codex",
            {"CLAUDE_CODE_USE_BEDROCK": "1"},
            {".codex/config.toml": CODEX},
            {
                "api.openai.com",
                "gateway.example",
                "mcp.example",
                "OPENAI_API_KEY",
                "GATEWAY_KEY",
                "DOCS_TOKEN",
                ".codex",
            },
        ),
        (
            "shell",
            {"LITELLM_BASE_URL": "http://127.0.0.1:4000/v1"},
            {},
            {"api.openai.com", "api.anthropic.com", "localhost:4000", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"},
        ),
    ],
)
def test_what_a_host_is_given(site, tmp_path, host, variables, files, expected):
    home = tmp_path / "home"
    for name, text in (dict.fromkeys(FILES, "secret") | files).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    env = {"HOME": str(home), **dict.fromkeys(SECRETS, "secret"), **variables}
    confinement = Confinement(site.workspace, site.state, env, (), ())
    admission = Admission(load(host), site.assignment(confinement.env, withheld=confinement.access.withheld))
    wall = admission.through(confinement.for_turn(tmp_path, tmp_path))

    shown = {Path(name).parts[0] for name in FILES if not any(map((home / name).is_relative_to, wall.credentials))}
    reached = {address for address in ADDRESSES if network.is_among(address, wall.network.allowed)}
    assert {*shown, *reached, *admission.environment().keys() & SECRETS} == expected
