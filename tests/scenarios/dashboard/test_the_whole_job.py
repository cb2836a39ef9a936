"""From a sentence to a pull request in headless Chromium, with no terminal."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, watched_page
from support.github import StandIn
from support.owner import SOLVE, UNITTEST, wait_for
from support.project_on_github import ProjectOnGitHub
from support.serving import serving
from support.statistics_project import ADD_MEDIAN, DONE, Statistics, median_test, steps, write

DESKTOP = {"width": 1280, "height": 800}


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_sentence_becomes_verified_work_and_a_pull_request(browser, owner, tmp_path, size):
    Statistics(owner)
    wait = f"echo Thinking it over.; until [ -e {owner.repo}/go ]; do sleep 0.1; done"
    owner.commit({".gitignore": ".pytest_cache/\ngo\n"})
    agent = owner.agent(steps(wait, ADD_MEDIAN, write("tests/test_median.py", median_test("mid", [3, 1, 2], 2)), DONE))

    with StandIn(tmp_path / "hub") as hub:
        site = ProjectOnGitHub(owner, hub)
        owner("connect")
        with serving(owner.env) as server, watched_page(browser, viewport=size) as page:

            def press(name, role="button"):
                assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
                page.get_by_role(role, name=re.compile(f"{name}$")).first.click()

            home = server.sign_in(page)
            press("New goal", "link")
            page.get_by_label("What should be done?").fill("Add a median.")
            page.locator("#settings").evaluate("settings => settings.open = true")
            page.get_by_label("Agent").select_option("shell")
            page.get_by_label("Command", exact=True).fill(agent)
            press("Start")

            press("Turn 1", "link")
            expect(page.locator(".log")).to_contain_text("Thinking it over.")
            (owner.repo / "go").touch()
            expect(page.locator("#claim")).to_contain_text("Done.")
            press("add-a-median", "link")
            page.locator("#needs a").click()
            expect(page.locator("#offered")).to_contain_text("assert median([3, 1, 2]) == 2")
            press("Approve")
            expect(page.locator(".standing .assurance")).to_have_text("verified")

            page.goto(home)
            expect(page.locator("#finished")).to_contain_text("2 files changed: stats.py, tests/test_median.py")
            press("2 files changed", "link")
            expect(page.locator("#changes")).to_contain_text("+def median(values):")
            press("add-a-median", "link")
            page.locator("#control-pull_request summary").click()
            press("Open the pull request")

            expect(page.locator("#pull-request")).to_have_attribute("href", re.compile("/pull/"))
            assert page.locator("#pull-request").get_attribute("href") == site.pull.url
            expect(page.locator("#requirements .assurance")).to_have_text(["verified"])
            assert "def median" in site.repo.read("stats.py", site.pull.branch)
            assert wait_for(lambda: owner.json("status")["runner"]), "the server watches for CI and reviews"

            press("Revise", "link")
            file = page.get_by_label("The goal file")
            file.fill(file.input_value().replace("Add a median.", "Add a median of a list."))
            page.get_by_label("Why").fill("It was vague.")
            press("Show the consequences")
            expect(page.locator("#consequences")).to_contain_text("Add a median of a list.")
            press("Make it version 2")
            expect(page.locator("h1")).to_have_text("Add a median of a list.")


def test_a_goal_that_is_started_for_a_pull_request_opens_it_unasked(owner, tmp_path):
    with StandIn(tmp_path / "hub") as hub:
        site = ProjectOnGitHub(owner, hub)
        form = {"project": owner.json("connect")["project_id"], "text": "Make it work.", "check": UNITTEST, "pr": "on"}
        with serving(owner.env) as server:
            client = server.client("owner")
            started = client.post("/new", data=form | {"host": "shell", "command": owner.agent(SOLVE)})

            wait_for(lambda: 'id="pull-request"' in client.get(started.headers["location"]).text)

        assert "2 * n" in site.repo.read("calc.py", site.pull.branch)
