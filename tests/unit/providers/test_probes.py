import os
import socket

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.providers.files import observe_file
from goalkeeper.providers.http import observe_url, validate_url


def test_a_file_is_told_by_its_content_which_is_never_shown(tmp_path):
    path = tmp_path / "flag"
    absent = observe_file(path)
    path.write_text("secret")
    first = observe_file(path)
    os.utime(path, (0, 0))
    assert observe_file(path) == first
    path.write_text("SECRET")
    assert (absent.met, absent.failed, first.met, first.text) == (False, False, True, "It is a file of 6 bytes.")
    assert len({absent.digest, first.digest, observe_file(path).digest}) == 3


def test_a_folder_changes_with_its_listing(tmp_path):
    before = observe_file(tmp_path)
    (tmp_path / "new\né").touch()
    assert observe_file(tmp_path).digest != before.digest


def test_a_pipe_is_not_read_and_a_loop_of_links_is_a_failure(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    assert observe_file(tmp_path / "pipe").met
    assert observe_file(tmp_path / "loop").failed


@pytest.mark.parametrize(
    ("status", "met", "failed"), [(200, True, False), (404, False, False), (429, False, True), (503, False, True)]
)
def test_the_status_decides(server, status, met, failed):
    server.answers["/"] = (status, b"hello")
    seen = observe_url(f"http://{server.host}")
    assert (seen.met, seen.failed, seen.code, seen.text) == (met, failed, status, f"HTTP {status}\nhello")


def test_the_digest_covers_the_status_and_the_body_beyond_the_text(server):
    digests = []
    for status, end in [(200, b"a"), (200, b"a"), (200, b"b"), (201, b"a")]:
        server.answers["/"] = (status, b"x" * 100_000 + end)
        digests.append(observe_url(f"http://{server.host}").digest)
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


def test_credentials_are_sent_but_neither_shown_nor_passed_on_by_a_redirect(server):
    server.answers["/caf%C3%A9"] = (302, b"", {"Location": "/next"})
    server.answers["/next"] = (404, b"No token=abcdef123 here, abcdef123, hunter2")
    seen = observe_url(f"http://me:hunter2@{server.host}/café?token=abcdef123")
    assert [request.headers["Authorization"] for request in server.requests] == ["Basic bWU6aHVudGVyMg==", None]
    assert seen.text == "HTTP 404\nNo **** here, ****, ****"


def test_a_redirect_away_from_the_web_or_in_a_circle_is_a_failure(server, tmp_path):
    (tmp_path / "private").write_text("private")
    for location in ((tmp_path / "private").as_uri(), f"ftp://{server.host}/", "/"):
        server.answers["/"] = (302, b"", {"Location": location})
        seen = observe_url(f"http://{server.host}/")
        assert (seen.failed, seen.text) == (True, "HTTP 302")


def test_no_connection_is_a_failure():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "*")
            seen = observe_url(f"http://127.0.0.1:{unheard.getsockname()[1]}/?key=secret", timeout_s=2)
    assert seen.failed
    assert "secret" not in seen.text


def test_half_an_answer_is_a_failure(server):
    server.answers["/"] = (200, b"half", {"Content-Length": 8})
    assert observe_url(f"http://{server.host}").failed


def endless(start, piece, pause_s):
    def answer(request):
        request.wfile.write(start)
        while not request.server.closing.wait(pause_s):
            request.wfile.write(piece)

    return answer


def test_an_endless_body_is_cut(server):
    server.answers["/"] = endless(b"HTTP/1.0 200 OK\r\n\r\n", b"x" * 65536, 0)
    assert observe_url(f"http://{server.host}").met


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_trickling_answer_times_out(server, start):
    server.answers["/"] = endless(start, b"x", 0.02)
    seen = observe_url(f"http://{server.host}", timeout_s=0.3)
    assert seen.failed
    assert "within 0.3 s" in seen.text


@pytest.mark.parametrize("url", ["", "a.test", "file:///x", "http://", "http://a:b/", "http://[", "http://a/b c"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(BadInput):
        validate_url(url)
