"""A browser's way in, and what keeps an agent from following."""

import hmac
import re
import shlex

from support.owner import need_wall, wait_for
from support.serving import spawned

CHROME = {"User-Agent": "Mozilla/5.0 Chrome/140.0"}


def test_the_printed_link_gives_a_cookie_once_and_leaves_no_secret_in_the_address(owner):
    with spawned(owner) as server:
        server.client().head(server.printed["link"])
        first, second = (server.client().get(server.printed["link"]) for _ in range(2))

    assert (first.status_code, first.headers["location"]) == (303, "/")
    assert re.fullmatch(r"goalkeeper-\d+=gk_\w+; HttpOnly; Path=/; SameSite=lax", first.headers["set-cookie"])
    assert (second.status_code, second.json()["error"]["message"]) == (401, "This link has been used.")
    assert owner.finish(server.process).stderr == ""


def test_a_browser_that_can_is_sent_to_a_host_name_of_its_own(server):
    by_link = server.client().get(server.link(), headers=CHROME)
    by_token = server.client().post("/sign-in", data={"token": server.token("viewer")}, headers=CHROME)

    for reply, header in ((by_link, "location"), (by_token, "refresh")):
        assert "set-cookie" not in reply.headers
        host, path = re.search(r"http://(goalkeeper-\w{20}\.localhost:\d+)(/.*)", reply.headers[header]).groups()
        assert "set-cookie" in server.client().get(path, headers=CHROME | {"Host": host}).headers


def test_a_sign_in_ends_at_the_page_that_was_asked_for_and_never_elsewhere(server):
    token = {"token": server.token("viewer")}
    ends = {"/p/a/g/gates/ship": "/p/a/g/gates/ship", "//else.test": "/", "https://else.test/p/a": "/", "/p/..//x": "/"}

    for asked, end in ends.items():
        assert server.client().post("/sign-in", params={"next": asked}, data=token).headers["location"] == end


def test_signing_out_ends_the_cookie_on_the_server(server):
    browser = server.client()
    cookies = dict(browser.get(server.link()).cookies)
    [secret] = cookies.values()

    assert browser.get("/api/me").json()["role"] == "owner"
    browser.post("/sign-out", data={"csrf": hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()})

    assert not browser.cookies
    browser.cookies.update(cookies)
    assert browser.get("/api/me").status_code == 401


def test_a_browser_has_its_tokens_rights_and_ends_with_it(owner, server):
    project = owner.json("connect")["project_id"]
    token = server.token("viewer", "vera", (project,), lasts_s=600)
    by_token, by_link = server.client(), server.client()
    by_token.post("/sign-in", data={"token": f" {token}\n"})
    by_link.get(server.client().post("/api/links", headers={"Authorization": f"Bearer {token}"}).json()["path"])
    [made, *_] = owner.json("token", "list")

    for browser in (by_token, by_link):
        me = browser.get("/api/me").json()
        assert me | {"kind": "token", "created_at": made["created_at"]} == made
    owner("token", "revoke", "vera")
    assert [browser.get("/api/me").status_code for browser in (by_token, by_link)] == [401, 401]


def test_the_link_is_not_written_to_a_log_file(owner):
    log = owner.repo / "serve.log"
    with log.open("w") as file:
        owner.spawn("serve", "--port", 0, stdout=file)
    command = wait_for(lambda: re.search("run: goalkeeper (.*)\n", log.read_text()))[1]

    assert "gk_" not in log.read_text()
    assert "/sign-in?code=gk_" in owner(*shlex.split(command)).stdout


def test_an_agent_in_the_wall_finds_no_link_and_cannot_make_one(owner):
    need_wall()
    with spawned(owner) as server:
        code = server.printed["link"].partition("code=")[2]
        status = f"import httpx; print(httpx.get('{server.url}/api/goals', trust_env=False).status_code)"
        agent = f"""
            cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ > "$OUTBOX/seen"
            grep -rah gk_ {owner.state} "$HOME" . >> "$OUTBOX/seen"
            env -u GOALKEEPER_INSIDE -u GOALKEEPER_TOKEN -u GOALKEEPER_URL goalkeeper token link > "$OUTBOX/link"
            python -c "{status}" > "$OUTBOX/status"
        """
        owner.start(agent, wall="required", check=[], host={"network": [server.url.removeprefix("http://")]})
        owner.run("--once", code=None)

        assert code.encode() not in (owner.outbox / "seen").read_bytes()
        assert (owner.outbox / "status").read_text() == "401\n"
        its_own = (owner.outbox / "link").read_text().strip().partition("code=")[2]
        assert server.client().get("/sign-in", params={"code": its_own}).status_code == 401
        assert server.client().get("/sign-in", params={"code": code}).status_code == 303
