"""News that reaches a running turn."""

import hashlib
import html
import json
import os
import pickle
import subprocess

import pytest

from contracts.hosts.test_real_turns import SUB_AGENT
from goalkeeper.hosts import turn_messages
from support.host_harness import wait_for
from support.offline import Offline

both = pytest.mark.parametrize("name", ["codex", "claude"])

ENV = {"PATH": os.defpath}
ODD = "'\"\\n $(id) `id` %s <a&b> \t\x1b 解析器 🙂"
LONG = [f"line {number:03} {ODD} {'x' * 47}." for number in range(200)]  # 20 KB
PAUSE = "touch paused; until [ -e told ]; do sleep 0.02; done; rm told"


def texts(value):
    if isinstance(value, dict | list):
        return "\n".join(map(texts, value.values() if isinstance(value, dict) else value))
    return str(value)


def conversations(box):
    """Codex wraps what a Stop hook says in XML."""
    return [html.unescape(texts(request["body"])) for request in box.requests() if request["api"]]


def times_in_each(requests, lines):
    return [{request.count(line) for line in lines} for request in requests]


def tell_in_pause(site, assignment, *items):
    wait_for((site.workspace / "paused").exists)
    (site.workspace / "paused").unlink()
    for text in items:
        turn_messages.tell(assignment, text)
    (site.workspace / "told").touch()


def ending_of(site, assignment, runner):
    assert runner.wait(120) == 0
    return pickle.loads((site.root / f"{assignment.marker}.reply").read_bytes())[0]


@both
@pytest.mark.parametrize("level", ["enforced", "host", "off"])
def test_news_is_in_the_next_request_once(name, level, site, tmp_path):
    steps = [{"shell": PAUSE}, {"shell": f"{PAUSE}; false"}, {"shell": "true"}, {"text": "Done."}]
    with Offline(tmp_path, steps) as box:
        assignment = site.assignment(box.env, level, exchange=site.state / 'it\'s "$odd" [é] *')
        runner = site.start(box, name, assignment)
        tell_in_pause(site, assignment, "\n".join(LONG))
        tell_in_pause(site, assignment, "The goal is revised.", "Wrap\0up.")
        ending = ending_of(site, assignment, runner)
        requests = conversations(box)

    assert (ending.failure, ending.answer) == (None, "Done.")
    assert times_in_each(requests, LONG) == [{0}, {1}, {1}, {1}]
    assert times_in_each(requests, ["The goal is revised.", "Wrap\0up."]) == [{0}, {0}, {1}, {1}]
    assert assignment.news_file.read_text() == "\n".join([*LONG, "The goal is revised.", "Wrap\0up.\n"])


@both
def test_a_resumed_turn_goes_on_once_for_news_that_its_sub_agent_left(name, site, tmp_path):
    spawn, kid, wait = SUB_AGENT[name]
    steps = [{"shell": "true"}, {"text": "First."}]
    steps += [spawn, {**kid, "shell": PAUSE}, kid, *([wait] if name == "codex" else [])]
    steps += [{"text": "Stopping.", "delay": 3}, {"text": "Went on."}]
    with Offline(tmp_path, steps) as box:
        first = site.run(box, name, site.assignment(box.env))
        assert (first.answer, len(conversations(box))) == ("First.", 2)

        assignment = site.assignment(box.env, session=first.progress.session)
        runner = site.start(box, name, assignment)
        tell_in_pause(site, assignment, "Not for the kid.")
        wait_for(lambda: len(conversations(box)) == len(steps) - 1)
        turn_messages.tell(assignment, "\n".join(LONG))
        ending = ending_of(site, assignment, runner)
        requests = conversations(box)

    assert (ending.failure, ending.answer, ending.progress.session) == (None, "Went on.", first.progress.session)
    assert times_in_each(requests, ["Not for the kid."]) == [{0}] * (len(steps) - 2) + [{1}, {1}]
    assert times_in_each(requests, LONG) == [{0}] * (len(steps) - 1) + [{1}]


@both
def test_the_users_hooks_run_as_before(name, site, tmp_path):
    mine, other = ({"type": "command", "command": f"touch {file}", "timeout": 9} for file in ("mine", "other"))
    with Offline(tmp_path, [{"shell": PAUSE}, {"text": "Done."}]) as box:
        hooks_file = box.home / (".codex/hooks.json" if name == "codex" else ".claude/settings.json")
        hooks_file.parent.mkdir(exist_ok=True)
        hooks_file.write_text(json.dumps({"hooks": {"PostToolUse": [{"hooks": [mine, other]}]}}))
        identity = {"event_name": "post_tool_use", "hooks": [{**mine, "async": False}]}
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
        with (config := box.home / ".codex/config.toml").open("a") as file:
            file.write(f'[hooks.state."{hooks_file}:post_tool_use:0:0"]\ntrusted_hash = "sha256:{digest}"\n')
        before = hooks_file.read_text(), config.read_text()

        assignment = site.assignment(box.env, "off")
        runner = site.start(box, name, assignment)
        tell_in_pause(site, assignment, "Wrap up.")
        ending_of(site, assignment, runner)
        assert times_in_each(conversations(box), ["Wrap up."]) == [{0}, {1}]

    assert (site.workspace / "mine").exists()
    assert (site.workspace / "other").exists() == (name == "claude")  # Codex was never told to trust it
    assert (hooks_file.read_text(), config.read_text()) == before


@both
def test_a_turn_runs_where_the_user_has_turned_hooks_off(name, site, tmp_path):
    with Offline(tmp_path, [{"shell": "true"}, {"text": "Done."}]) as box:
        config = box.home / ".codex/config.toml"
        config.write_text("features.hooks = false\n" + config.read_text())
        (box.home / ".claude").mkdir()
        (box.home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
        turn_messages.tell(assignment := site.assignment(box.env, "off"), "Wrap up.")

        assert site.run(box, name, assignment).answer == "Done."
        assert times_in_each(conversations(box), ["Wrap up."]) == [{0}, {0}]


def test_the_shell_host_reads_the_file(site):
    command = 'until [ -s "$GOALKEEPER_NEWS" ]; do sleep 0.02; done; head -n 1 "$GOALKEEPER_NEWS"'
    assignment = site.assignment(ENV, command=command)

    assert (
        site.drive("shell", assignment, lambda _: turn_messages.tell(assignment, "Wrap up \ud800")).answer
        == "Wrap up ?"
    )


@pytest.mark.parametrize(
    "spoil",
    [
        *(
            f"{make} x/turn_messages.txt"
            for make in ("mkfifo", "mkdir", "ln -s ../kept/turn_messages.txt", "ln kept/turn_messages.txt")
        ),
        "rmdir x",
        "rmdir x; ln -s kept x",
    ],
)
def test_telling_writes_nowhere_else_whatever_is_in_the_way(site, spoil):
    assignment = site.assignment(ENV, exchange=site.state / "x")
    subprocess.run(f"mkdir kept; touch kept/turn_messages.txt; {spoil}", shell=True, cwd=site.state, check=True)
    turn_messages.tell(assignment, "Wrap up.")

    assert [path.read_text() for path in (site.state / "kept").iterdir()] == [""]


def test_hooks_that_run_at_once_hand_over_every_character_once(site):
    assignment = site.assignment(ENV)
    for _ in range(3):
        turn_messages.tell(assignment, "解" * 6800)
    (site.workspace / "secret").write_text("解\n")
    (assignment.exchange / "turn_messages.txt.0.lane0").symlink_to(site.workspace / "secret")
    os.mkfifo(assignment.exchange / "turn_messages.txt.0.lane1")
    options = {"env": assignment.variables, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "shell": True}
    commands = [turn_messages.hook_command({"text": turn_messages.PLACEHOLDER}, lane) for lane in turn_messages.SLOTS]
    hooks = [subprocess.Popen(command, **options) for command in commands * 8]
    replies = [json.loads(reply)["text"] for hook in hooks if (reply := hook.communicate(timeout=20)[0])]

    assert "".join(replies).count("解") == 3 * 6800
    assert max(len(reply.encode()) for reply in replies) < 10_000
