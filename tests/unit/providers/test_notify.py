import json
import re
import sys

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.providers.notify import Destinations, fingerprint, send, shown

URLS = [
    "slack://TSECRET12/BSECRET34/SECRETabcdefghijklmnopqr/#ops",
    "https://hooks.slack.com/services/TSECRET12/BSECRET34/SECRETabcdefghijklmnopqr",
    "lark://SECRET-1234-abcd-1234",
    "mailto://me:SECRET@example.com?to=you@example.com",
    "json://me:SECRET@example.com/SECRET?+Authorization=SECRET",
    "ntfy://SECRET",
]


@pytest.fixture
def destinations(tmp_path):
    return Destinations(tmp_path / "state" / "notify")


def test_destinations_are_kept_once_each_in_a_private_file(destinations, tmp_path):
    for url in [*URLS, URLS[0]]:
        destinations.add(url)
    destinations.remove(2)
    assert destinations.urls() == [URLS[0], *URLS[2:]]
    assert [file.stat().st_mode & 0o777 for file in (tmp_path / "state").iterdir()] == [0o600]


@pytest.mark.parametrize("url", ["", "SECRET", "nothing://SECRET", "json://a\njson://SECRET", "json://a json://b"])
def test_a_bad_destination_is_refused_without_being_repeated(destinations, url):
    with pytest.raises(BadInput) as refusal:
        destinations.add(url)
    assert "SECRET" not in str(refusal.value)
    assert destinations.urls() == []


@pytest.mark.parametrize("number", [-1, 0, 2])
def test_a_number_that_is_not_listed_is_refused(destinations, number):
    destinations.add(URLS[0])
    with pytest.raises(BadInput):
        destinations.remove(number)


def test_destinations_can_be_told_apart_without_their_secrets():
    assert not any("SECRET" in shown(url) for url in [*URLS, "mailto://SECRET/x:y@example.com"])
    assert [shown(url) for url in URLS[3:5]] == ["mailto://example.com/****", "json://example.com/****"]
    assert len({re.fullmatch("[0-9a-f]{8}", fingerprint(url))[0] for url in URLS}) == len(URLS)


def test_a_message_is_delivered(server):
    server.answers["/hook"] = (200,)
    assert send(f"json://{server.host}/hook", "Café", "A gate <waits>.")
    (message,) = (json.loads(request.body) for request in server.requests)
    assert (message["title"], message["message"]) == ("Café", "A gate <waits>.")


@pytest.mark.parametrize("answer", [(500,), lambda request: request.server.closing.wait()])
def test_a_failed_delivery_is_false_and_silent(server, capfd, answer):
    server.answers["/hook"] = answer
    assert not send(f"json://{server.host}/hook", "Title", "Body", timeout_s=0.5)
    assert capfd.readouterr() == ("", "")


def test_without_apprise_the_error_gives_the_install_command(destinations, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(BadInput) as refusal:
        destinations.add(URLS[0])
    assert sys.executable in refusal.value.hint
    assert refusal.value.hint.endswith("'goalkeeper[notify]'")
