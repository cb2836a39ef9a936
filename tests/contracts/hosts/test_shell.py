"""The shell host, and through it what `drive` does for every host."""

import json
import os
from datetime import UTC, datetime

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.hosts.drive import readable
from goalkeeper.hosts.registry import load
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure

ENV = {"PATH": os.defpath}


def reporting(*lines):
    return "".join(f"echo '{json.dumps(line)}' >> \"$GOALKEEPER_USAGE\"; " for line in lines)


def run(site, command, watch=lambda _: None, **fields):
    return site.drive("shell", site.assignment(ENV, "off", command=command, **fields), watch)


@pytest.mark.parametrize("level", ["enforced", "off"])
def test_the_agent_gets_its_prompt_its_variables_and_a_result_file(site, level):
    command = 'cat > prompt; env | grep GOALKEEPER_ > env; echo {} > "$GOALKEEPER_RESULT"; echo oops >&2; echo bye'
    assignment = site.assignment(ENV, level, command=command, prompt="修复 '$(x)'\n", session="s1")
    ending = site.drive("shell", assignment)

    variables = (site.workspace / "env").read_text().split()
    assert {f"GOALKEEPER_{pair}" for pair in ("GOAL=g", "TODO=t", "TURN=3", "ATTEMPT=2", "KIND=work")} < {*variables}
    assert "GOALKEEPER_SESSION=s1" in variables
    assert (site.workspace / "prompt").read_bytes() == "修复 '$(x)'\n".encode()
    assert assignment.result_file.read_text() == "{}\n"
    assert (ending.failure, ending.answer) == (None, "bye")
    assert sorted(readable(load("shell"), site.log).split()) == ["bye", "oops"]


def test_usage_is_read_as_it_grows_and_the_watcher_can_end_the_agent(site):
    line = {"input": 1000, "cache_read": 20000, "cache_write": 300, "output": 40, "reasoning": 5, "usd": 0.25}
    command = reporting(line, {"session": "s9"}, line) + r"printf 'one\nt\033wo\n'; while :; do sleep 0.1; done"
    assignment = site.assignment(ENV, "off", command=command)
    ending = site.drive("shell", assignment, lambda progress: Failure("budget") if progress.doing == "t wo" else None)

    assert ending.failure == Failure("budget")
    assert ending.progress.usage == Usage(2000, 40000, 600, 80, 10, usd=0.5)
    assert ending.progress.session == "s9"
    assert load("shell").usage_on_disk(assignment, None) == ending.progress.usage


def test_the_watcher_sees_the_final_usage(site):
    ending = run(
        site,
        """printf '{"output": 7}' > "$GOALKEEPER_USAGE" """,
        lambda progress: Failure("budget") if progress.usage.tokens else None,
    )

    assert (ending.failure, ending.progress.usage) == (Failure("budget"), Usage(output=7, unpriced=True))


def test_bad_usage_lines_are_ignored(site):
    assignment = site.assignment(ENV, "off", command="true")
    bad = [b"garbage", b"[1]", b'{"input": -5}', b'{"input": 1e99}', b'{"input": 1, "usd": -1}', b'{"usd": NaN}']
    bad += [b'{"input": 99999999999999999999999}', b'{"message": "\xff"}', b'{"x":' + b"[" * 100_000, b"{" * 9_000_000]
    bad += [b'{"session": "a\\u0000b"}']
    assignment.usage_file.write_bytes(b"\n".join([*bad, b'{"input": 3, "usd": 0}\r\n']))

    assert site.drive("shell", assignment).progress.usage == Usage(input=3)


@pytest.mark.parametrize("make", ["mkfifo", "mkdir", 'ln -s "$PWD/other"', "ln -s /dev/zero", "truncate -s 100G"])
def test_anything_else_in_the_usage_files_place_is_ignored(site, make):
    (site.workspace / "other").write_text('{"input": 5}\n')
    ending = run(site, f'{make} "$GOALKEEPER_USAGE"')

    assert (ending.failure, ending.progress.usage) == (None, Usage())


@pytest.mark.parametrize(
    ("resets_at", "moment"),
    [
        ("2030-01-01T02:00:00+02:00", datetime(2030, 1, 1, tzinfo=UTC)),
        (1893456000, datetime(2030, 1, 1, tzinfo=UTC)),
        ("soon", None),
        (1e300, None),
    ],
)
def test_the_agent_can_name_its_failure(site, resets_at, moment):
    ending = run(site, reporting({"error": "usage_limit", "resets_at": resets_at, "message": "Used up."}) + "exit 1")

    assert ending.failure == Failure("usage_limit", "Used up.", moment)


@pytest.mark.parametrize(
    ("command", "kind"),
    [("echo hit your usage limit; exit 3", "crash"), ("no-such-program", "lasting"), ("/", "lasting")],
)
def test_an_exit_code_decides_when_no_failure_is_named(site, command, kind):
    assert run(site, command).failure.kind == kind


def test_endless_output_without_a_newline_stays_bounded(site):
    ending = run(site, "head -c 100000000 /dev/zero | tr '\\0' x; printf END")

    assert len(site.log) < 1_000_000
    assert site.log.endswith("END")
    assert len(ending.answer) < 20_000
    assert len(ending.progress.doing) <= 120


@pytest.mark.parametrize("command", [None, " ", "no-such-program --flag", "./missing.sh", "'./my missing.sh' x"])
def test_a_command_that_plainly_cannot_run_is_refused(site, command):
    with pytest.raises(BadInput):
        load("shell").require(ENV, site.workspace, command)


@pytest.mark.parametrize(
    "command",
    ["sh x", "'./my agent' x", "A=1 later", "cd x && later", "$AGENT", "~/agent", "(later)", "f () { :; }; f"],
)
def test_a_command_that_may_run_is_let_through(site, command):
    (site.workspace / "my agent").touch()
    load("shell").require(ENV, site.workspace, command)
