"""A drafted proof runs about ten times, each with a server and a browser."""

from support.playwright_project import open_shop, spec
from support.roles import by_kind
from support.statistics_project import DONE, drafts, requirement, steps, write

BUYING = """test('buying', async ({ page }) => {
  await page.goto('/');
  await page.getByRole('button').click();
  expect(await page.getByRole('button').textContent()).toBe('Bought');
});"""


def test_a_drafted_playwright_test_is_a_proof_and_leaves_a_screenshot_when_it_fails_and_when_it_passes(owner):
    check = open_shop(owner, "test('sums', () => expect(1 + 1).toBe(2));")
    draft = steps(write("e2e/buy.spec.js", spec(BUYING)), drafts(requirement("buy", tests=["e2e/buy.spec.js"])))
    work = steps("sed -i 's/Nearly/Bought/; s/Empty/Nearly/' index.html", DONE)
    owner.start(otherwise=by_kind(draft=draft, work=work), drafter={}, wall="required", check=[check])

    owner.run(code=3)

    failing, [gate] = owner.events("validation")[1]["validation"]["draft"]["draft"]["run"], owner.json("gate", "list")
    assert failing["artifacts"][0]["name"] == "failed/buy-buying/screenshot.png"
    [left] = gate["acceptance"]["artifacts"]
    assert [each["name"] for each in left["files"]] == ["passed/buy-buying/screenshot.png"]
    owner("gate", "approve", gate["id"])
    assert owner.run()["assurance"] == "verified"
