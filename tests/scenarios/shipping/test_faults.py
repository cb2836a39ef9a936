"""GitHub misbehaves and the runner is killed. Nothing is written twice, and nothing completes early."""

import os
import signal
from datetime import timedelta

import pytest

from support.owner import SOLVE, by_todo, say

WRITES = {"push": 3, "open_pull": 1, "update_pull": 1, "comment": 1, "merge": 1}  # one push was the owner's own


def follow_to_the_end(site, drive):
    """The owner approves, a maintainer comments once, and CI passes on whatever is pushed."""
    site.start("follow", site.repo.issue().url, agent=by_todo(fix=f"{SOLVE}; {say('complete')}"), code=None)
    asked = []
    for _ in range(40):
        drive()
        status = site.owner.json("status")
        if status["state"] == "complete":
            assert site.pull.merge_commit
            return asked
        for gate in status["gates"]:
            asked.append(gate["id"].partition("-")[0])
            site.owner("gate", "approve", gate["id"])
        if site.repo.pulls and not site.pull.comments:
            site.repo.comment(site.pull.number, "One more thing.")
        elif site.hub.writes["comment"] and not site.repo.runs:
            site.repo.run(site.pull.head_sha, "success")
    raise AssertionError(status["reason"])


@pytest.mark.long
@pytest.mark.parametrize("moment", ["before", "after"])
def test_the_runner_is_killed_around_each_write(site, moment):
    pid_file, killed_at = site.owner.folder / "pid", []

    def kill(write):
        killed_at.append(write)
        os.kill(int(pid_file.read_text()), signal.SIGKILL)
        return "drop"

    def drive():
        done = site.run_apart(pid_file)
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        site.clock.time += timedelta(minutes=0 if done.returncode else 31)

    for write in WRITES:
        getattr(site.hub, moment)(write, lambda write=write: kill(write))

    asked = follow_to_the_end(site, drive)

    assert sorted(killed_at) == sorted(WRITES)
    assert site.hub.writes == WRITES
    assert asked == (["push", "reply", "merge"] if moment == "before" else ["push", "merge"])
    assert site.owner.json("status")["spent"]["turns"] == 2


def test_each_write_succeeds_with_a_502_and_shows_late_in_pages_among_limits(site):
    hub = site.hub
    hub.lag, hub.page_size, hub.empty_page = 12, 1, 1
    for write in WRITES:
        hub.fail(write, 502, after=True)
    hub.limit("secondary", 429, 120, on="comment")
    hub.limit("secondary", 403, None, on="reviews")
    hub.limit("primary", 403, 900, on="check_runs")

    assert follow_to_the_end(site, lambda: site.wait(minutes=20)) == ["push", "merge"]
    assert hub.writes == WRITES


def test_a_limit_is_waited_out_and_an_expired_token_stops_for_a_new_one(site):
    hub, issue = site.hub, site.repo.issue()
    site.start("follow", issue.url, agent=f"{SOLVE}; {say('complete')}", code=3)
    site.approve(site.wait(), "push")
    hub.limit("primary", 403, 3000, on="open_pull")
    site.wait(lambda: hub.count("open_pull"))
    calls = len(hub.calls)

    assert "rate limit" in site.wait(minutes=30).reason
    assert len(hub.calls) == calls

    site.clock.sleep(1200)
    site.wait_for_ci()
    old = hub.token
    hub.expire_token()
    status = site.wait()
    assert (status.state, "gh auth login" in status.reason) == ("needs_owner", True)
    assert old not in site.owner("history", "--json").stdout

    site.owner.env |= hub.env
    assert site.merge().state == "complete"
    assert hub.writes["open_pull"] == 1
