"""Turns that only read: the shell host, the judge's model and the makers of models."""

import os

import pytest

from goalkeeper.hosts.registry import load
from goalkeeper.kernel.roles.families import family_of

GATEWAY = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "ANTHROPIC_MODEL": "deepseek-chat"}


def test_a_shell_reader_writes_only_the_exchange_and_its_long_answer_is_whole(site):
    command = "touch made; echo {} > $GOALKEEPER_RESULT; head -c 262144 /dev/zero | tr '\\0' x; echo"
    assignment = site.assignment({"PATH": os.defpath}, kind="plan", command=command)
    ending = site.drive("shell", assignment)

    assert (len(ending.answer), set(ending.answer)) == (262144, {"x"})
    assert (list(site.workspace.iterdir()), assignment.result_file.exists()) == ([], True)


@pytest.mark.parametrize(
    ("name", "env", "named", "expected"),
    [
        ("claude", {}, "opus", ["opus"]),
        ("claude", GATEWAY, None, []),
        ("claude", GATEWAY | {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "small"}, None, ["haiku"]),
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, None, []),
        ("codex", {}, None, ["gpt-6-luna"]),
        ("codex", {}, "mine", ["mine"]),
        ("codex", {"OPENAI_BASE_URL": "http://127.0.0.1:1"}, None, []),
    ],
)
def test_a_judge_gets_the_fast_model_only_from_a_provider_that_has_it(name, env, named, expected, site, tmp_path):
    assignment = site.assignment({"HOME": str(tmp_path), "PATH": "", **env}, kind="judge", model=named)
    argv = load(name).launch(assignment, tmp_path).argv

    assert [word.removeprefix("--model=") for word in argv if word.startswith("--model=")] == expected


@pytest.mark.parametrize(
    ("host", "model", "family"),
    [
        ("claude", None, "Anthropic"),
        ("codex", "my-deployment", "OpenAI"),
        ("claude", "DeepSeek-R1-Distill-Llama-70B", "DeepSeek"),
        ("codex", "llama-proxy/gemini-2.5-pro", "Google"),
        ("shell", "us.anthropic.claude-sonnet-4-5", "Anthropic"),
        ("shell", "o3-mini", "OpenAI"),
        ("shell", "ollama/qwen3:8b", "Alibaba"),
        ("shell", "octopus-pro3", None),
        ("shell", None, None),
    ],
)
def test_the_models_name_tells_its_family_before_the_host_does(host, model, family):
    assert family_of(host, model) == family
