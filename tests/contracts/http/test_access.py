"""Tokens, and the checks that every request passes."""

import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import httpx
import pytest
from starlette.responses import StreamingResponse

from goalkeeper.web import app, limits
from goalkeeper.web.routing import Routes
from goalkeeper.web.service import ChangeCounter
from support.owner import wait_for
from support.serving import serving, spawned


def code_of(reply):
    return reply.status_code, reply.json()["error"]["code"]


def test_a_token_is_shown_once_stored_as_a_hash_and_revoked_by_name(owner, server):
    project = owner.json("connect")["project_id"]
    create = ("token", "create", "--role", "viewer", "--name", "ci", "--only", owner.repo, "--expires", "2d")
    token = owner(*create).stdout.strip()
    client, headers = server.client(), {"Authorization": f"Bearer {token}"}

    assert client.get("/api/me", headers=headers).json()["projects"] == [project]
    assert owner.shell(f"grep -rl {token[3:]} {owner.state} || echo nowhere") == "nowhere\n"
    assert owner.json(*create, code=6)["error"]["code"] == "conflict"
    assert "'ci'" in owner("token", "revoke", "cii", code=2).stderr
    owner("token", "revoke", "ci")
    owner(*create)

    assert client.get("/api/me", headers=headers).json()["error"]["message"] == "This token has been revoked."
    assert [each["state"] for each in owner.json("token", "list")] == ["revoked", "active"]


def test_an_owner_manages_tokens_over_http_and_is_named_for_it(server):
    ada = server.client("owner", name="ada")

    assert code_of(ada.post("/api/tokens", json={"name": "x", "role": "agent", "projects": ["no"]}))[0] == 404
    ada.post("/api/tokens", json={"name": "robot", "role": "agent"})
    ada.post("/api/tokens/robot/revoke")

    robot = ada.get("/api/tokens").json()[-1]
    assert (robot["created_by"], robot["revoked_by"], robot["state"]) == ("owner:ada", "owner:ada", "revoked")


def test_the_token_commands_work_against_a_server(owner, server):
    def ask(role, *words, code=0):
        env = {"GOALKEEPER_URL": server.url, "GOALKEEPER_TOKEN": tokens[role], "GOALKEEPER_HOME": f"{owner.folder}/far"}
        with mock.patch.dict(owner.env, env):
            return owner.json(*words, code=code)

    tokens = {"owner": server.token("owner", "ada")}
    tokens["viewer"] = ask("owner", "token", "create", "--role", "viewer", "--name", "véra")["token"]
    browser = server.client()
    browser.get(ask("viewer", "token", "link")["link"])

    assert browser.get("/api/me").json()["created_by"] == "owner:ada"
    assert ask("viewer", "token", "list", code=6)["error"]["code"] == "no_authority"
    assert "GOALKEEPER_URL" in ask("owner", "serve", "--port=0", code=2)["error"]["message"]
    ask("owner", "token", "revoke", "véra")
    assert [each["state"] for each in ask("owner", "token", "list")] == ["active", "revoked", "revoked"]


def test_a_lease_holder_makes_no_token_and_starts_no_server(owner):
    for command in ("token create --role owner --name me", "token link", "serve --port 0"):
        owner(*command.split(), env={"GOALKEEPER_TOKEN": "g.lease"}, code=6)


def test_revoking_ends_a_request_that_waits(owner, server, monkeypatch):
    owner.start(check=[], wall="off")
    waits, wait = [], ChangeCounter.wait
    monkeypatch.setattr(ChangeCounter, "wait", lambda *args: waits.append(1) or wait(*args))
    path = f"/api/projects/{owner.json('connect')['project_id']}/goals/g/history?after=999&wait_s=60"

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.client("viewer", name="vera").get, path)
        wait_for(lambda: waits)
        owner("token", "revoke", "vera")

        assert code_of(waiting.result(timeout=45)) == (401, "not_signed_in")


def test_revoking_ends_a_stream(owner, monkeypatch):
    routes = Routes()

    @routes.get("/stream", "viewer")
    def stream(call):
        def lines():
            yield "before\n"
            owner("token", "revoke", "vera")
            yield "after\n"

        return StreamingResponse(lines())

    monkeypatch.setattr(app, "ROUTES", routes)
    with serving(owner.env) as server:
        assert server.client("viewer", name="vera").get("/stream").text == "before\n"


def test_only_our_own_host_names_and_pages_are_answered(owner):
    with serving(owner.env, urls=("https://goals.test",)) as server:
        client = server.client("owner")
        port = client.base_url.port

        for host in ("goals.test", f"localhost:{port}", "[::1]:80", "LOCALHOST"):
            assert client.get("/api/goals", headers={"Host": host}).status_code == 200, host
        for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "a@localhost", "localhost:99999"):
            assert code_of(client.get("/api/goals", headers={"Host": host})) == (421, "bad_host"), host
        assert client.get("/healthz", headers={"Host": "10.0.0.7:8741"}).status_code == 200
        for origin in ("https://goals.test", f"http://127.0.0.1:{port}"):
            assert client.post("/api/links", headers={"Origin": origin}).status_code == 200, origin
        for origin in ("null", "https://other.test", f"http://127.0.0.1:{port + 1}", "http://goals.test"):
            assert code_of(client.post("/api/links", headers={"Origin": origin})) == (403, "bad_origin"), origin


def test_a_body_is_limited_whether_or_not_it_says_its_length(server):
    client, megabyte = server.client("owner"), b" " * 1_000_000

    assert code_of(client.post("/api/tokens", content=megabyte * 6)) == (413, "body_too_large")
    assert code_of(client.post("/api/tokens", content=iter([megabyte] * 6))) == (413, "body_too_large")
    assert client.post("/api/tokens", content=megabyte * 4 + b'{"name": "a", "role": "agent"}').status_code == 200
    assert code_of(server.client().post("/sign-in", content=megabyte)) == (413, "body_too_large")


def test_a_stranger_is_refused_before_its_body_is_read(server):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60) as connection:
        connection.sendall(b"POST /api/tokens HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\r\n")

        assert connection.recv(12) == b"HTTP/1.1 401"


def test_each_token_has_a_rate_of_its_own_and_strangers_lock_nobody_out(owner, monkeypatch):
    monkeypatch.setattr(limits, "STRANGERS_RATE", 0.001)
    monkeypatch.setattr(limits, "BURST_S", 2500)
    with serving(owner.env, rate=0.001) as server:
        for client, usual in ((server.client(), 401), (server.client("agent"), 200), (server.client("owner"), 200)):
            replies = [client.get("/api/me") for _ in range(5)]

            assert [reply.status_code for reply in replies] == [usual] * 3 + [429] * 2
            assert replies[-1].headers["retry-after"]


def test_tls_with_a_certificate(owner):
    certificate, key = owner.folder / "certificate.pem", owner.folder / "key.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)

    with spawned(owner, "--tls-cert", certificate, "--tls-key", key) as server:
        trust = ssl.create_default_context(cafile=certificate)
        reply = httpx.get(server.printed["link"], verify=trust, trust_env=False)

    assert reply.headers["set-cookie"].startswith("__Host-goalkeeper")
    assert "Secure" in reply.headers["set-cookie"]
    assert "strict-transport-security" in reply.headers


@pytest.mark.parametrize(("proxies", "believed"), [(("127.0.0.0/8",), True), (("10.0.0.1/32",), False), ((), False)])
def test_only_a_named_proxy_is_believed(owner, proxies, believed):
    with serving(owner.env, proxies=proxies) as server:
        reply = server.client().get(server.link(), headers={"X-Forwarded-Proto": "https"})

    assert ("Secure" in reply.headers["set-cookie"]) == believed


def test_flags_that_cannot_work_or_are_unsafe_are_refused(owner, server):
    cases = {
        "--listen 0.0.0.0": "--url",
        "--listen 0.0.0.0 --url http://goals.test": "in the clear",
        "--url https://goals.test": "--proxy",
        "--url http://goals.test --tls-cert chain.pem": "https://",
        "--tls-cert chain.pem --tls-key missing.pem": "missing.pem",
        "--url https://goals.test/path": "no path",
        "--port 0 --tls-cert missing.pem": "PEM",
        f"--port {httpx.URL(server.url).port}": "token link",
    }

    for flags, told in cases.items():
        assert told in owner("serve", *flags.split(), code=2).stderr
