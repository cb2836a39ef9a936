"""Codex reads the value of each `--config` option as TOML."""

import tomllib

from goalkeeper.hosts.codex.hooks import hash_of, trusted_options


def test_a_hook_is_read_back_and_trusted_whatever_letters_its_path_has():
    command = "'/home/zoë/🐍 \"env\"/bin/python' -m goalkeeper hook codex stop"
    options = trusted_options({"Stop": [command]}, 10)

    hooks = tomllib.loads("\n".join(option.removeprefix("--config=") for option in options))["hooks"]

    [handler] = hooks["Stop"][0]["hooks"]
    assert handler["command"] == command
    assert list(hooks["state"].values()) == [{"trusted_hash": hash_of("Stop", handler)}]
