"""References against real git, and a server on loopback that also plays GitHub."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.kernel.evidence.state import Reference
from goalkeeper.providers import fetch
from goalkeeper.runner.results.references import Sources, line_count, resolve
from goalkeeper.workspace.checkpoints import Checkpoints

CODE = b"class TestA:\n    def test_one(self):\n        pass"
RUN_URL = "https://github.com/o/r/actions/runs/7"
RUN_PATH = "/repos/o/r/actions/runs/7"
RUN = {"id": 7, "status": "completed", "conclusion": "failure", "head_sha": "c" * 40, "html_url": RUN_URL}


def digest(content):
    return sha256(content).hexdigest()


def git(root, *args):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(["git", *who, *args], cwd=root, env=env, check=True, capture_output=True).stdout


def refusal(text, sources):
    with pytest.raises(BadInput) as caught:
        resolve(text, sources)
    assert caught.value.code == "dangling_reference"
    assert len(str(caught.value).encode()) < 500
    return str(caught.value)


@pytest.fixture
def sources(tmp_path):
    (root := tmp_path / "project").mkdir()
    (tmp_path / "outside").write_text("secret\n")
    for name, content in {"a.py": CODE, "empty": b"", "odd:2": b"\xff\n", "lint": b"x\n\n"}.items():
        (root / name).write_bytes(content)
    (root / "link").symlink_to(tmp_path / "outside")
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Add things\n\nBecause.")
    checkpoints = Checkpoints(root, tmp_path / "state")
    tree = checkpoints.take().tree
    (root / "a.py").write_text("changed\n" * 9)
    (root / "later").touch()
    return Sources(checkpoints, tree, root, {}, {"tests": "1" * 64, "lint": "2" * 64}, {3: "3" * 64}.get)


class Handler(BaseHTTPRequestHandler):
    """A page is a body, a text to redirect to, or a function that answers by itself."""

    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        page = self.server.pages.get(self.path)
        self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
        if isinstance(page, str):
            self.send_header("Location", page)
        with suppress(OSError):
            if callable(page):
                page(self)
            else:
                self.end_headers()
                self.wfile.write(page if isinstance(page, bytes) else b"")

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.pages, server.seen = f"http://127.0.0.1:{server.server_port}", {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with serving() as server:
        yield server


@pytest.fixture
def with_github(sources, web):
    web.pages[RUN_PATH] = json.dumps(RUN).encode()
    return sources._replace(env={"GITHUB_API_URL": web.url + "/", "GH_TOKEN": "t0ken"})


def test_a_file_is_read_from_the_tree_in_every_spelling(sources):
    for text, target in {
        "file:a.py": "a.py",
        " ./a.py:3\n": "a.py:3",
        f"file:{sources.root}/a.py:1-3": "a.py:1-3",
        f"file://{sources.root}/a.py": "a.py",
        "a.py#L2": "a.py:2",
        "a.py#L2-L3": "a.py:2-3",
        "a.py::TestA::test_one[x:1]": "a.py::TestA::test_one[x:1]",
    }.items():
        assert resolve(text, sources) == Reference("file", target, digest(CODE))
    assert resolve("odd:2", sources) == Reference("file", "odd:2", digest(b"\xff\n"))
    assert resolve("link", sources).digest == digest(bytes(sources.root.parent / "outside"))


def test_lines_are_counted_as_an_editor_shows_them(sources):
    paths = ["a.py", "./lint", "empty", "later", "../outside", "\0"]
    assert [line_count(sources.checkpoints, sources.tree, path) for path in paths] == [3, 2, 0, None, None, None]


def test_what_does_not_exist_and_odd_input_are_refused_with_the_cause(sources):
    for cause, texts in {
        "Lines in that file": ["a.py:4", "a.py:0", "a.py:3-2", "file:a.py:2-4", "empty:1"],
        "does not occur": ["a.py::test_on", "a.py::TestB::test_one", "a.py::"],
        "has no file": ["file:later", "file:..", "file:../outside", f"file:{sources.root.parent}/outside", "file:."],
        "printable": ["", "  ", "x" * 10**6, "file:a.py\0", "file:\udcff", "commit:HEAD\nHEAD"],
        "no single commit": ["commit:--all", "commit:HEAD^{tree}", "commit:HEAD@{9}", "commit:HEAD:a.py", "abcdef12"],
        "no turn": ["turn:4", "turn:-3", "turn:²", "turn:" + "9" * 99],
        "lint, tests": ["check:types"],
        "only the owner": ["owner:yes"],
        "Nothing follows": ["file:", "commit: "],
        "is not a URL": ["..", "HEAD", "it works", "a.py:" + "9" * 1900],
        "not a valid http": ["url:a.py", f"url:file://{sources.root}/a.py", "http://[", "ci:7", "https://"],
    }.items():
        for text in texts:
            assert cause in refusal(text, sources), text


def test_a_commit_is_kept_by_its_full_id(sources):
    head = git(sources.root, "rev-parse", "HEAD").decode().strip()
    git(sources.root, "tag", "-am", "Release", "v1")
    expected = Reference("commit", head, digest(git(sources.root, "cat-file", "commit", head)), "Add things")

    assert {resolve(text, sources) for text in ("commit:HEAD", "commit:v1", head[:8])} == {expected}
    assert "not a git repository" in refusal("commit:HEAD", sources._replace(root=sources.root.parent))


def test_checks_and_turns_give_their_logs_and_a_file_wins_a_guess(sources):
    assert resolve("tests", sources) == Reference("check", "tests", "1" * 64)
    assert resolve("turn:03", sources) == Reference("turn", "3", "3" * 64)
    assert [resolve(text, sources).kind for text in ("lint", "check:lint")] == ["file", "check"]


def test_a_url_is_fetched_without_credentials(with_github, web, tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("default login a password b\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    web.pages |= {"/old": "/%C3%A9", "/%C3%A9": b"hello"}

    assert resolve(f"{web.url}/old", with_github) == Reference("url", f"{web.url}/old", digest(b"hello"))
    assert resolve(f"url:{web.url}/é#top", with_github).digest == digest(b"hello")
    assert "HTTP 404" in refusal(f"{web.url}/gone", with_github)
    assert {token for _, token in web.seen} == {None}


def test_passwords_and_other_schemes_are_refused_also_after_a_redirect(sources, web):
    secret = web.url.replace("//", "//me:hunter2@") + "/page"
    web.pages |= {"/page": b"", "/secret": secret, "/ftp": web.url.replace("http", "ftp"), "/loop": "/loop"}
    web.pages["/file"] = f"file://{sources.root}/a.py"

    for text in (secret, f"ci:{secret}", f"{web.url}/secret"):
        assert "password" in refusal(text, sources)
        assert "hunter2" not in refusal(text, sources)
    assert "redirects to" in refusal(f"{web.url}/ftp", sources)
    assert "HTTP 302" in refusal(f"{web.url}/file", sources)
    assert "HTTP 302" in refusal(f"{web.url}/loop", sources)
    assert "/page" not in dict(web.seen)


def test_a_fetch_is_bounded_in_size_and_time_and_half_a_page_is_none(sources, web, monkeypatch):
    def stream(piece, pause_s):
        def answer(handler):
            handler.end_headers()
            while not threading.Event().wait(pause_s):
                handler.wfile.write(piece)

        return answer

    def half(handler):
        handler.send_header("Content-Length", "10")
        handler.end_headers()

    web.pages |= {"/endless": stream(b"x" * 2**16, 0), "/slow": stream(b"x", 0.05), "/half": half}
    endless = resolve(f"{web.url}/endless", sources)

    assert (endless.digest, "only the first" in endless.detail) == (digest(b"x" * fetch.MAX_BODY_BYTES), True)
    assert "cut short" in refusal(f"{web.url}/half", sources)
    monkeypatch.setattr(fetch, "TIMEOUT_S", 0.3)
    assert "within 0.3 s" in refusal(f"{web.url}/slow", sources)


def test_a_finished_actions_run_gives_its_conclusion(with_github, web):
    found = resolve(f"ci:{RUN_URL}/job/9?pr=1", with_github)

    assert (found.kind, found.target, found.detail) == ("ci", RUN_URL, "failure at " + "c" * 40)
    assert web.seen == [(RUN_PATH, "Bearer t0ken")]
    web.pages[RUN_PATH] = json.dumps(RUN | {"conclusion": "success"}).encode()
    assert resolve(f"ci:{RUN_URL}", with_github).digest != found.digest


def test_a_run_that_is_unfinished_missing_or_of_another_site_is_refused(with_github, web):
    assert "HTTP 404" in refusal(f"ci:{RUN_URL}/attempts/2", with_github)
    assert "does not serve" in refusal(f"ci:{web.url}/o/r/actions/runs/7", with_github)
    web.pages[RUN_PATH] = json.dumps(RUN | {"status": "in_progress", "conclusion": None}).encode()
    assert "in_progress" in refusal(f"ci:{RUN_URL}", with_github)
    web.pages[RUN_PATH] = b"<html>"
    assert "workflow run" in refusal(f"ci:{RUN_URL}", with_github)


def test_the_token_goes_only_to_the_api(with_github, web):
    with serving() as other:
        other.pages |= {"/run": web.pages[RUN_PATH], "/build/1": b"green"}
        web.pages |= {RUN_PATH: "/renamed", "/renamed": f"{other.url}/run"}
        resolve(f"ci:{RUN_URL}", with_github)
        unread = resolve(f"ci:{other.url}/build/1", with_github)

    assert web.seen == [(RUN_PATH, "Bearer t0ken"), ("/renamed", "Bearer t0ken")]
    assert other.seen == [("/run", None), ("/build/1", None)]
    assert (unread.kind, unread.digest, "not read" in unread.detail) == ("ci", digest(b"green"), True)
