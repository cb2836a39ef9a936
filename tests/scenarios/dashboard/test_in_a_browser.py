"""The pages in headless Chromium."""

import json
import shlex
import signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from support.browser import PHONE, watched_page
from support.owner import FIX_DOUBLE, say, todo, use, wait_for

HOSTILE = "<img src=x onerror=alert(1)></textarea></title><script>alert(2)</script>\"'{{7*7}}\u202e" + "W" * 300


def expect(target):
    from playwright.sync_api import expect

    return expect(target)


def tab_to(page, text):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).innerText").startswith(text):
            return
    pytest.fail(f"the keyboard never reached {text!r}")


def test_the_keyboard_approves_a_gate_and_the_page_sees_the_run_go_on(owner, server, page, gated):
    runner = owner.spawn("run", "--wait")
    wait_for(lambda: owner.json("status")["runner"])
    server.sign_in(page)

    tab_to(page, "Ship it?")
    page.keyboard.press("Enter")
    expect(page.locator("#changes")).to_contain_text("+    return 2 * n")
    tab_to(page, "Note for the agent")
    page.keyboard.type("Mention the calculator.")
    tab_to(page, "Approve")
    page.keyboard.press("Enter")

    expect(page.locator(".standing .state")).to_have_text("Complete")
    expect(page.locator(".standing .assurance")).to_have_text("verified")
    owner.finish(runner)
    assert "Mention the calculator." in owner.prompt(2)
    assert [event["actor"] for event in owner.events("gate_answered")] == ["owner:olive"]


def test_an_update_keeps_focus_scroll_and_a_note_and_never_swaps_the_question(owner, server, page, gated):
    page.set_viewport_size({"width": 1100, "height": 420})
    page.goto(f"{server.sign_in(page)}{gated}/gates/ship")
    page.locator("#diff-1 summary").click()
    page.locator("#note").fill("Half a thou")
    page.evaluate("document.getElementById('note').setSelectionRange(4, 4); scrollTo(0, 60)")

    with owner.project() as project:
        project.goal().attach_evidence("file:calc.py")
    expect(page.locator("#requirements")).to_contain_text("calc.py")
    page.keyboard.type(" of")

    assert page.locator("#note").input_value() == "Half of a thou"
    assert page.evaluate("[scrollY, document.getElementById('diff-1').open]") == [60, False]

    owner.revise(gate=[{"id": "ship", "question": "Ship it to everyone?", "blocks": ["announce"]}])
    expect(page.locator("#changed")).to_be_visible()
    expect(page.locator("h1")).to_have_text("Ship it?")
    expect(page.locator("#approve")).to_be_disabled()
    page.locator("#changed button").click()
    expect(page.locator("h1")).to_have_text("Ship it to everyone?")
    page.locator("#approve").click()

    expect(page.locator(".notices")).to_contain_text("Approved.")
    expect(page.locator(".standing .state")).to_have_text("Complete")
    expect(page.locator(".notices .good")).to_have_count(0)
    assert [event["note"] for event in owner.events("gate_answered")] == ["Half of a thou"]


def test_a_note_that_cannot_be_sent_is_kept_also_through_a_reload(browser, owner, server, gated):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.sign_in(page)}{gated}?open=note")
        note, send = page.locator("#form-note textarea"), page.get_by_role("button", name="Send")
        note.fill("Written in a tunnel.")

        context.set_offline(True)
        expect(page.locator("#pulse")).to_have_text("Offline")
        send.click()
        expect(page.locator("#unsent")).to_be_visible()
        context.set_offline(False)
        expect(page.locator("#unsent")).to_be_hidden()
        page.reload()
        expect(note).to_have_value("Written in a tunnel.")
        send.click()

        expect(page.locator(".notices")).to_contain_text("The next turn gets your note.")
        page.wait_for_load_state()
        assert note.input_value() == ""
    assert [event["text"] for event in owner.events("note_sent")] == ["Written in a tunnel."]


def test_a_running_turns_log_grows_and_is_followed(owner, server, page):
    wait = 'until [ -e "$OUTBOX/go" ]; do sleep 0.1; done'
    owner.start(f"seq 100; {wait}; seq 101 200; printf 'half\\rthe end\\n'; sleep 600", wall="off")
    runner = owner.spawn("run")
    server.sign_in(page)

    page.locator("#running").get_by_role("link", name="turn 1").click()
    log = page.locator(".log pre")
    expect(log).to_contain_text("100")
    (owner.outbox / "go").touch()

    expect(log).to_contain_text("half the end")
    assert log.evaluate("log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2")
    runner.terminate()
    owner.finish(runner, code=None)


def test_every_control_works_without_javascript(browser, owner, server, gated):
    with watched_page(browser, java_script_enabled=False) as page:
        page.goto(server.link())
        page.get_by_role("link", name="Ship it?").click()
        page.get_by_role("button", name="Defer").click()
        page.get_by_role("button", name="Pause").click()
        expect(page.locator(".standing .state")).to_have_text("Paused")
        page.locator("#control-budget summary").click()
        page.get_by_label("Turns", exact=True).and_(page.locator("input")).fill("44")
        page.get_by_role("button", name="Set the budget").click()
        expect(page.locator("#figures")).to_contain_text("1 of 44 turns")
        page.locator("#control-rollback summary").click()
        page.get_by_label("To turn").fill("0")
        page.get_by_role("button", name="Roll back the files").click()
        expect(page.locator("#turns")).to_contain_text("Rolled back to turn 0")
        assert "2 * n" not in owner.read("calc.py")
        expect(page.locator("#activity li", has_text="Rolled back to")).to_contain_text("owner:olive")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".notices")).to_contain_text("Resumed.")
        page.get_by_role("button", name="Sign out").click()
        page.goto(f"{server.url}{gated}")
        page.get_by_label("Token").fill(server.token("viewer", "vera"))
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".who")).to_contain_text("vera · viewer")
        assert page.url.endswith(gated)

    assert len(owner.events("gate_deferred")) == 1


def test_hostile_text_stays_text_and_fits_a_phone(owner, server, page):
    text = shlex.quote(HOSTILE)
    file = f"echo {text} > {shlex.quote('<img src=x onerror=alert(3)>' + 'W' * 99)}"
    asks = say("ask", summary=HOSTILE, question=HOSTILE, options=[HOSTILE], proposals=[HOSTILE])
    owner.start(
        f"{FIX_DOUBLE}; echo {text}; {file}; {use(input=5, model=HOSTILE, usd=1)}; {asks}",
        wall="off",
        objective=HOSTILE,
        requirement=[{"id": "r" * 64, "text": HOSTILE, "checks": ["no"]}],
        check=[{"id": "no", "run": f"echo {text}; false"}],
        todo=[todo("t" * 64, title=HOSTILE), todo("then", after=["t" * 64])],
    )
    owner.run(code=3)
    page.set_viewport_size(PHONE)
    home = server.sign_in(page)
    goal = f"{home}/p/{owner.json('connect')['project_id']}/g"

    below = ("turns/1", "changes", "gates/ask-1", "gates/<img src=x onerror=alert(1)>")
    for address in (home, goal, *(f"{goal}/{rest}" for rest in below)):
        page.goto(address)
        page.evaluate("for (const each of document.querySelectorAll('details')) each.open = true")

        shown = page.locator("main").inner_text()
        assert "<img src=x onerror=alert(1)>" in shown, address
        assert "\u202e" not in shown, address
        assert page.locator("img, body script").count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], address

    page.goto(f"{goal}/revise")
    assert "</textarea></title><script>" in page.get_by_label("The goal file").input_value()
    page.goto(f"{goal}/gates/ask-1")
    page.locator("#approve").click()
    expect(page.locator(".notices")).to_contain_text("No answer was given.")


def test_the_cookie_never_reaches_an_agents_port(browser, server):
    cookies = []

    class AgentsSite(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), AgentsSite) as site, browser.new_page() as page:
        Thread(target=site.serve_forever, daemon=True).start()
        ours = server.sign_in(page)
        for host in ("127.0.0.1", "localhost"):
            page.goto(f"http://{host}:{site.server_port}/")
        site.shutdown()

        assert set(cookies) == {None}
        assert page.goto(f"{ours}/api/me").json()["role"] == "owner"


@pytest.mark.long
def test_the_demo_serves_itself_and_goes_on_when_the_visitor_approves(page, owner):
    demo = owner.spawn("demo", "--serve", "--json", env={"TMPDIR": str(owner.outbox)})
    page.goto(json.loads(demo.stdout.readline())["link"])

    page.get_by_role("link", name="Release CSV export as 1.4?").click()
    expect(page.locator("#requirements .assurance")).to_have_text(["verified", "verified", "judged", "not met"])
    page.get_by_role("button", name="Approve").click()

    expect(page.locator(".standing .state")).to_have_text("Complete")
    expect(page.locator("#requirement-shipped .assurance")).to_have_text("verified")
    expect(page.locator("#chart-tests .mark")).to_have_class(["mark revision", "mark rollback"])
    page.locator("#turns tr", has_text="judge").get_by_role("link").first.click()
    expect(page.locator("#opinion")).to_contain_text("met guide It names the menu")
    page.goto(page.evaluate("location.origin"))
    looks = page.locator("#legend .assurance").evaluate_all(
        """badges => badges.map(badge => {
            const style = getComputedStyle(badge);
            return [style.borderTopStyle, style.borderRadius, style.clipPath, style.fontStyle].join();
        })"""
    )
    assert len(set(looks)) == 5
    page.close()
    demo.send_signal(signal.SIGINT)
    owner.finish(demo)
    assert list(owner.outbox.iterdir()) == []
