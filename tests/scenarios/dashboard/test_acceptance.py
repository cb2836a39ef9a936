"""The one question, in headless Chromium."""

from playwright.sync_api import expect

from support.browser import PHONE
from support.statistics_project import (
    ADD_MEDIAN,
    DONE,
    MEDIAN,
    WRITE_MEDIAN_TESTS,
    Statistics,
    change,
    drafts,
    requirement,
    steps,
)

HOSTILE = "</p><script>alert(1)</script>"


def test_the_owner_reads_old_beside_new_strikes_a_requirement_and_approves(owner, server, page):
    stats = Statistics(owner)
    amend = steps(change("stats.py", "else 0", "else None"), change("tests/test_stats.py", "[]) == 0", "[]) is None"))
    draft = steps(WRITE_MEDIAN_TESTS, drafts(MEDIAN, requirement("docs", HOSTILE)))
    stats.start_drafting(draft, steps(ADD_MEDIAN, amend, DONE), wall="off")
    gates = f"{server.sign_in(page)}/p/{owner.json('connect')['project_id']}/g/gates"
    page.goto(f"{gates}/{stats.run_to_question()['id']}")

    old, new = (page.locator("#amended").get_by_role("group", name=name) for name in ("Old", "New"))
    expect(old.locator(".removed")).to_have_text("assert mean([]) == 0")
    expect(new.locator(".added")).to_have_text("assert mean([]) is None")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    expect(page.locator("#drafted-median")).to_contain_text("assert median([3, 1, 2]) == 2")
    expect(page.locator("#your-word")).to_contain_text(HOSTILE)

    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator("#drafted-docs").get_by_text("Strike or correct").click()
    page.locator("#drafted-docs").get_by_role("button", name="Strike it").click()
    page.locator("#needs a").click()
    page.locator("#approve").click()

    expect(page.locator(".standing .assurance")).to_have_text("verified")
