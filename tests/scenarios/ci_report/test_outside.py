"""Issues and notices, with GitHub's faults and with the runner killed."""

import signal
from datetime import timedelta

import pytest

from support.inbox import Inbox


@pytest.fixture
def inbox(owner):
    with Inbox() as made:
        owner("notify", "add", f"json://{made.address}")
        yield made


def notices(inbox):
    return [body for body in inbox.received if "CI report" in body]


@pytest.fixture
def approved(ci, owner):
    """An issue that is about to be filed."""
    ci.fail()
    (gate,) = ci.start("--file-issues", code=3)["gates"]
    owner("gate", "approve", gate["id"])


def test_only_what_the_owner_approves_goes_out_and_only_once(ci, hub, owner, inbox):
    private = hub.repo("acme/private")
    run = ci.fail()
    ci.fail()
    ci.fail("KeyError: 'a secret'", private)
    ci.fail("OSError: disk full")
    ci.fail("ValueError: odd")

    gates = ci.start(private.url, "--file-issues", "--notify", code=3)["gates"]

    assert (len(ci.reports), ci.repo.issues, notices(inbox)) == (1, [], [])
    wanted, unwanted, _ignored, notice = gates
    owner("gate", "approve", wanted["id"])
    owner("gate", "reject", unwanted["id"])
    owner("gate", "approve", notice["id"])
    owner(*ci.line, code=3)
    (issue,) = ci.repo.issues
    assert (issue.title, run.url in issue.body, "private" in issue.body) == ("CI: KeyError", True, False)
    assert issue.body.startswith(wanted["context"].partition("\n\n")[2])
    assert "- OSError" in notices(inbox)[0]

    ci.clock.time += timedelta(hours=25)
    for error in ("KeyError: 'name'", "OSError: disk full", "ValueError: odd"):
        ci.fail(error)
    assert not ci.wait(lambda: len(ci.reports) > 1).gates
    assert issue.url in ci.reports[1]
    assert (hub.writes["file_issue"], len(notices(inbox)), ci.turns) == (1, 1, 1)


def test_a_502_after_filing_while_the_list_lags_files_one(ci, hub, owner, approved):
    hub.lag = 4
    hub.fail("file_issue", after=True)
    ci.next_day()
    assert (hub.count("file_issue"), len(ci.repo.issues), len(owner.events("period_ended"))) == (1, 1, 1)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_the_runner_is_killed_around_filing(ci, hub, owner, approved, moment):
    def kill():
        runner.kill()
        runner.wait()
        return "drop"

    getattr(hub, moment)("file_issue", kill)
    runner = owner.spawn("run", "--once")
    owner.finish(runner, -signal.SIGKILL)

    status = ci.next_day()

    if moment == "before":  # nothing tells this from a list that lags
        assert (hub.count("file_issue"), owner.events("period_ended")) == (1, [])
        ci.approve(status, "issue")
        ci.approve(ci.wait(), "issue")
        ci.next_day()
    assert (len(ci.repo.issues), len(owner.events("period_ended")), len(ci.reports), ci.turns) == (1, 1, 1, 1)


@pytest.mark.parametrize("write", ["files.Files", "notices.Notices"])
@pytest.mark.parametrize("acts", [True, False])
def test_the_runner_is_killed_around_the_report_and_the_notice(ci, owner, inbox, write, acts):
    module, provider = write.split(".")
    dying = f"""
import os, goalkeeper
from goalkeeper.providers.{module} import {provider} as Provider
act = Provider.act
Provider.act = lambda *args: ({acts} and act(*args), os.kill(os.getpid(), 9))
goalkeeper.Project().goal().run()
"""
    ci.fail()
    ci.hub.limit(on="runs", wait_s=1)  # so that the command itself gets no further
    ci.start("--notify")
    if module == "notices":
        ci.clock.time += timedelta(seconds=1)
        ci.approve(ci.wait(), "notice")
    owner(program=("python", "-c", dying), code=-signal.SIGKILL)

    while (status := ci.next_day()).gates:
        ci.approve(status, "notice")

    assert (len(ci.reports), len(notices(inbox)), len(owner.events("period_ended")), ci.turns) == (1, 1, 1, 1)


def test_limits_are_waited_out_and_nothing_is_read_twice(ci, hub, owner):
    runs = [ci.fail() for _ in range(3)]
    hub.after("download", lambda: hub.limit("primary", 403, wait_s=1800))
    began = hub.now()
    assert "Waiting for GitHub, with 1 failed run read" in ci.start()["reason"]
    hub.limit("secondary", 429, wait_s=600)
    hub.fail("jobs", 502)
    times = []
    hub.before("any", lambda: times.append(hub.now()), times=99)

    ci.next_day()

    assert times[0] >= began + timedelta(seconds=1800 + 600)
    assert all(run.url in ci.reports[0] for run in runs)
    assert (hub.count("download"), ci.turns) == (3, 1)


def test_an_expired_token_asks_the_owner_and_loses_no_run(ci, hub, owner):
    ci.start()
    run = ci.fail()
    hub.expire_token()

    status = ci.next_day()

    assert "may have expired" in status.gates[0].question
    assert (len(owner.events("period_ended")), ci.turns) == (1, 0)
    ci.clock.time += timedelta(days=5)
    owner.env |= hub.env
    ci.approve(status, "host")
    ci.next_day()
    assert run.url in ci.reports[0]
