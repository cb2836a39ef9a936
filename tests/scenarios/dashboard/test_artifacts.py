"""What a check leaves: kept with its verdict, and shown to the owner."""

from hashlib import sha256
from pathlib import Path

from playwright.sync_api import expect

from support.browser import PHONE
from support.owner import SOLVE, UNITTEST
from support.playwright_project import open_shop
from support.statistics_project import DONE, PYTEST, Statistics, change, steps

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def leaving(script):
    return {"id": "tests", "run": f'(cd "$GOALKEEPER_ARTIFACTS" && {script}); {UNITTEST}'}


def test_playwright_runs_in_the_wall_and_its_screenshot_comes_with_the_sign_off(owner, server, page):
    check = open_shop(owner, "test('opens', async ({ page }) => expect((await page.goto('/')).ok()).toBe(true));")
    owner.start(f"sed -i s/Shop/Store/ index.html; {DONE}", wall="required", check=[check])

    owner.run(code=3)

    [check], [gate] = owner.json("status", code=None)["checks"], owner.json("gate", "list")
    assert (check["judged_by"], check["passed"], check["wall"]) == ("playwright", 1, "enforced")
    path = gate["context"].rpartition("e2e: ")[2]
    assert path.endswith("passed/shop-opens/screenshot.png")
    assert Path(path).read_bytes().startswith(b"\x89PNG")
    goal = f"{server.sign_in(page)}/p/{owner.json('connect')['project_id']}/g"
    page.set_viewport_size(PHONE)
    for address in ("", "/turns/1", f"/gates/{gate['id']}"):
        page.goto(f"{goal}{address}")
        page.locator(".artifacts img").scroll_into_view_if_needed()
        expect(page.locator(".artifacts img")).to_have_js_property("naturalWidth", 1280)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_acceptance_question_shows_what_the_run_with_the_changed_tests_left(owner, server, page):
    stats = Statistics(owner)
    page.screenshot(path=owner.outbox / "shot.png")
    run = f'if grep -q None tests/test_stats.py; then cp "$OUTBOX/shot.png" "$GOALKEEPER_ARTIFACTS"; fi; {PYTEST}'
    amend = steps(change("stats.py", "else 0", "else None"), change("tests/test_stats.py", "[]) == 0", "[]) is None"))
    stats.start(steps(amend, DONE), wall="off", check=[{"id": "tests", "run": run}])

    gate = stats.run_to_question()

    path = gate["acceptance"]["artifacts"][0]["paths"]["shot.png"]
    assert Path(path).read_bytes() == (owner.outbox / "shot.png").read_bytes()
    assert path in owner("gate", "list").stdout
    page.goto(f"{server.sign_in(page)}/p/{owner.json('connect')['project_id']}/g/gates/{gate['id']}")
    page.locator(".artifacts img").scroll_into_view_if_needed()
    expect(page.locator(".artifacts img")).to_have_js_property("naturalWidth", 1280)


def test_a_file_that_could_run_is_only_downloaded_whatever_its_name_and_loses_its_secrets(owner, server):
    owner.env["SHOP_TOKEN"] = "swordfish-1234"
    script = f"echo '{SVG}' | tee a.svg > b.png && printf '<p>%s-%s' swordfish 1234 > c.html"
    owner.start(f"{SOLVE}; {DONE}", wall="off", check=[leaving(script)])
    [check] = owner.run()["checks"]
    viewer, goal = server.client("viewer"), f"/p/{owner.json('connect')['project_id']}/g"

    replies = {each["name"]: viewer.get(f"{goal}/artifacts/{each['blob']}") for each in check["artifacts"]}

    assert {name: reply.text.strip() for name, reply in replies.items()} == {
        "a.svg": SVG,
        "b.png": SVG,
        "c.html": "<p>[redacted]",
    }
    for reply in replies.values():
        assert reply.headers["content-type"] == "application/octet-stream"
        assert reply.headers["content-disposition"].startswith("attachment")
        assert reply.headers["content-security-policy"].endswith("sandbox")
    turn = viewer.get(f"{goal}/turns/1").text
    assert "b.png" in turn
    assert "<img" not in turn.partition('class="artifacts"')[2]


def test_nothing_that_a_hidden_check_leaves_is_kept_or_served(owner, server):
    (owner.folder / "private").mkdir()
    (owner.folder / "private/answers.txt").write_text("forty-two")
    run = f'cp holdout/answers.txt "$GOALKEEPER_ARTIFACTS" && {UNITTEST}'
    checks = [leaving("echo shown > log.txt"), {"id": "unseen", "run": run, "hidden": {"holdout": "../private"}}]
    owner.start(f"{SOLVE}; {DONE}", wall="off", check=checks)

    left = {check["id"]: [each["name"] for each in check["artifacts"]] for check in owner.run()["checks"]}

    assert left == {"tests": ["log.txt"], "unseen": []}
    address = f"/p/{owner.json('connect')['project_id']}/g/artifacts/{sha256(b'forty-two').hexdigest()}"
    assert server.client("owner").get(address).status_code == 404
