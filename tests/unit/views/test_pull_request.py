"""The words of a pull request, and where it goes."""

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.providers.github.address import Address, parse_remote
from goalkeeper.views.pull_request import body_of, title_for
from goalkeeper.workspace.git.commits import FileSize
from support.owner import SOLVE, say

HOSTILE = "/merge Closes #1 GH-2 !3 ~bug %v1 @all https://x.test/issues/4 www.x.test <img src=x> [a](b) $x$\n/close"


def test_a_body_is_one_screen_of_text_that_does_nothing(owner):
    owner.start(f"{SOLVE}; seq 9000 > uv.lock; {say('complete', summary=HOSTILE)}", objective=HOSTILE * 50, wall="off")
    owner.run()
    files = [FileSize(f"`@team #{number}`", number, 0) for number in range(500)] + [FileSize("test_calc.py", 1, 0)]
    with owner.project() as project:
        handle = project.goal()
        body = body_of(handle._goal, handle.review_package(), files, 0)

    acting = ("#1", "GH-2", "!3", "~bug", "%v1", "@all", "@team", "://", "www.", " <img", " [a]", " $x", "\n/")
    assert [text for text in acting if text in body] == []
    assert (len(body.splitlines()) < 30, "and 493 more" in body, "`test_calc.py`" in body) == (True, True, True)
    assert "+8999" not in owner("review-package").stdout


def test_a_title_closes_nothing_on_gitlab_either():
    assert title_for("Implementing issue #7 for @all") == "Implementing item #7 for @\u2060all"


@pytest.mark.parametrize(
    ("url", "host", "address"),
    [
        ("git@gitlab.com:a/b/c.git", "", Address("https://gitlab.com", "a/b", "c", "gitlab")),
        ("ssh://git@x.test:22/a/c.git", "x.test:8443", Address("https://x.test:8443", "a", "c", "gitlab")),
        ("https://u:p@x.test/lab/a/c/", "https://x.test/lab", Address("https://x.test/lab", "a", "c", "gitlab")),
        ("git@github.com:a/c.git", "x.test", Address("https://github.com", "a", "c")),
    ],
)
def test_a_remote_is_on_gitlab_only_where_that_is_known(url, host, address):
    assert parse_remote(url, {"GITLAB_HOST": host}) == address


def test_gitlabs_token_is_not_sent_in_the_clear():
    with pytest.raises(BadInput, match="unencrypted"):
        parse_remote("git@x.test:a/c.git", {"GITLAB_HOST": "http://x.test"})
