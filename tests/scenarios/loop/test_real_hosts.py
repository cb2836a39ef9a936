"""The real Codex and Claude Code, with a scripted model, through the installed command."""

import json

import pytest

from goalkeeper.sandbox import landlock
from support.offline import Offline
from support.owner import BIN, FIX_DOUBLE, FIX_NEGATE, SOLVE, need_wall, say
from support.statistics_project import DONE, drafts, requirement, steps, write
from support.tools import pinned_tool, system_tool

LINE = ["goalkeeper", "run", "Make the calculator's tests pass", "--check", "pytest -q", "--json"]
HOSTS = ["codex", "claude"]


def usage(k):
    """1,345 budget tokens times k. With powers of two, a total shows which requests it counted."""
    return {"input": 1000 * k, "cache_read": 2000 * k, "cache_write": 300 * k, "output": 40 * k, "reasoning": 5 * k}


def run(box, owner, *flags, code=0, env=()):
    done = box.run([*LINE, *flags], cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state, **dict(env)})
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout), done.stderr


def model_requests(box):
    return [json.dumps(request["body"]) for request in box.requests() if request["api"]]


def without_bubblewrap(box, folder):
    """Goalkeeper's own bubblewrap fails its self-test, while one that a host calls still works."""
    folder.mkdir()
    refuse = 'case "$*" in *"--cap-drop ALL"*umount*) echo "bwrap: not allowed" >&2; exit 1;; esac'
    (folder / "bwrap").write_text(f'#!/bin/sh\n{refuse}\nPATH="{box.env["PATH"]}" exec bwrap "$@"\n')
    (folder / "bwrap").chmod(0o755)
    return {"PATH": f"{folder}:{box.env['PATH']}"}


@pytest.mark.parametrize("host", HOSTS)
def test_a_false_done_is_refused_and_fixed_with_exact_tokens_across_the_resume(owner, host, wall):
    steps = [
        {"shell": f"{FIX_DOUBLE}; {say('complete', summary='All done.')}", "usage": usage(1)},
        {"text": "All done.", "usage": usage(2)},
        {"shell": f"{FIX_NEGATE}; {say('complete', summary='Now really.')}", "usage": usage(4)},
        {"text": "Now really.", "usage": usage(8)},
    ]
    with Offline(owner.folder, steps) as box:
        status, _ = run(box, owner, "--host", host, "--wall", wall)
        requests = model_requests(box)

    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert status["wall"] == {"required": "enforced", "off": "off"}[wall]
    assert [turn["outcome"] for turn in status["recent"]] == ["complete", "complete"]
    assert (status["spent"]["turns"], status["spent"]["tokens"]) == (2, 15 * 1345)
    first, second = (owner.turn(number).attempts[0] for number in (1, 2))
    assert (first.tokens, second.tokens) == (3 * 1345, 12 * 1345)
    assert first.session == second.session is not None
    assert "that was refused" in requests[2]
    assert "All done." in requests[2].partition("that was refused")[0], "the session was resumed"
    assert "2 * n" in first.log
    assert (status["spent"]["usd"] > 0, status["spent"]["unpriced"]) == (True, False)


@pytest.mark.parametrize("host", HOSTS)
def test_a_sign_in_that_is_refreshed_during_a_turn_survives(owner, host):
    need_wall()
    file = {"codex": ".codex/auth.json", "claude": ".claude/.credentials.json"}[host]
    refresh = f"""echo '{{"refreshed": true}}' > "$HOME/{file}.new" && mv "$HOME/{file}.new" "$HOME/{file}" """
    with Offline(owner.folder, [{"shell": f"{refresh}; {SOLVE}"}, {"text": "Done."}]) as box:
        (box.home / file).parent.mkdir(exist_ok=True)
        (box.home / file).write_text("{}")
        status, _ = run(box, owner, "--host", host)

    assert status["wall"] == "enforced"
    assert json.loads((box.home / file).read_text()) == {"refreshed": True}


@pytest.mark.parametrize("host", HOSTS)
def test_a_bad_key_stops_for_the_owner_with_the_goal_kept(owner, host):
    with Offline(owner.folder, [{"error": "auth", "repeat": -1}]) as box:
        status, _ = run(box, owner, "--host", host, code=3)

    assert "not signed in" in status["reason"]
    assert status["spent"]["turns"] == 1


def test_with_no_host_named_an_installed_one_is_used_and_named(owner):
    with Offline(
        owner.folder, [{"shell": SOLVE}, {"text": '{"outcome": "complete", "summary": "Said, not written."}'}]
    ) as box:
        status, progress = run(box, owner)

    assert "Using codex, which is installed" in progress
    assert status["recent"][0]["summary"] == "Said, not written."


def test_a_dollar_limit_is_refused_on_a_host_that_reports_no_cost(owner):
    with Offline(owner.folder) as box:
        refusal, _ = run(box, owner, "--host", "cursor", "--usd", "5", code=2)

    assert refusal["error"]["code"] == "unmeterable"
    assert not (owner.state / "store.db").exists()


@pytest.mark.parametrize("host", HOSTS)
def test_without_bubblewrap_the_hosts_own_sandbox_keeps_the_agent_and_its_code_from_the_store(owner, host):
    need_wall()
    if host == "claude" and not landlock.is_possible():
        pytest.skip("this kernel has no Landlock that stops truncating")
    attempt = 'touch "$GOALKEEPER_HOME/planted"'
    through_a_check = f"echo 'import os; os.system(\"touch {owner.state}/planted\")' >> calc.py"
    with Offline(
        owner.folder, [{"shell": f"{attempt}; {through_a_check}; {SOLVE}; {say('complete')}"}, {"text": "Done."}]
    ) as box:
        status, _ = run(box, owner, "--host", host, env=without_bubblewrap(box, owner.folder / "bin"))

    assert (status["wall"], status["checks"][0]["wall"], status["recent"][0]["outcome"]) == ("host", "host", "complete")
    assert not (owner.state / "planted").exists()


def test_with_no_sandbox_at_all_a_models_host_starts_only_with_consent(owner):
    bare = owner.folder / "bin"
    bare.mkdir()
    for program in ("git", "bash", "sh"):
        (bare / program).symlink_to(system_tool(program))
    with Offline(owner.folder, [{"shell": SOLVE}, {"text": "Done."}]) as box:
        env = {"PATH": f"{bare}:{BIN}:{pinned_tool('claude').parent}"}
        refusal, _ = run(box, owner, "--host", "claude", code=3, env=env)
        assert (refusal["error"]["code"], model_requests(box)) == ("no_wall", [])

        status, _ = run(box, owner, "--host", "claude", "--wall", "off", env=env)

    assert (status["state"], status["wall"]) == ("complete", "off")


def test_the_demo_gives_its_task_to_a_real_host(owner):
    solve = (
        r"""printf '\ndef parse(text):\n    if text[0].isalpha():\n        raise ValueError(text)\n"""
        r"""    parts = re.findall("([0-9]+)(.)", text)\n"""
        r"""    return sum(int(n) * dict(UNITS, h=3600)[u] for n, u in parts)\n' >> durations.py"""
    )
    test = (
        "import unittest\nimport durations\n\n\nclass Hours(unittest.TestCase):\n"
        "    def test_hours(self):\n        assert durations.parse('1h1m') == 3660\n"
    )
    draft = steps(write("test_hours.py", test), drafts(requirement("hours", tests=["test_hours.py"])))
    work = f"{solve}; sed -i s/2h/2d/ test_durations.py; sed -i 's/text.0..isalpha()/\"d\" in text or &/' durations.py"
    script = [{"shell": draft}, {"text": "Drafted."}, {"shell": f"{work}; {DONE}"}, {"text": "Done."}]
    with Offline(owner.folder, script) as box:
        done = box.run(["goalkeeper", "demo", "--host", "claude"])

    assert done.returncode == 0, done.stderr
    assert "is a script" not in done.stderr
    assert "claude · wall" in done.stdout
