import subprocess
import sys

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.providers.github.address import parse_issue, parse_repository
from goalkeeper.providers.github.failures import BadToken
from goalkeeper.providers.github.token import find_token

PUBLIC, ENTERPRISE = parse_repository("acme/calc"), parse_repository("https://git.example.com/acme/calc")


def test_every_spelling_of_a_repository():
    for text in (
        "github.com/acme/calc",
        "https://www.GitHub.com/acme/calc/",
        "https://user:secret@github.com:443/acme/calc.git",
        "git@github.com:acme/calc.git",
        "ssh://git@ssh.github.com:443/acme/calc.git",
    ):
        assert parse_repository(text) == PUBLIC, text
    assert parse_repository("ssh://git@git.example.com:2222/acme/calc") == ENTERPRISE
    assert parse_repository("acme/calc.js.git").name == "calc.js"
    assert parse_issue("https://github.com/acme/calc/issues/12?a=b#issuecomment-1") == (PUBLIC, 12)


def test_each_kind_of_site_has_its_api():
    for site, api, graphql in (
        ("https://github.com", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("https://git.test:8443", "https://git.test:8443/api/v3", "https://git.test:8443/api/graphql"),
        ("http://[::1]:80", "http://[::1]:80/api/v3", "http://[::1]:80/api/graphql"),
    ):
        address = parse_repository(f"{site}/a/b")
        assert (address.api, address.graphql) == (api, graphql)


def test_what_names_no_repository_or_issue_is_refused_without_its_password():
    for text in ("", "calc", "a/b/c", "../calc", "a/..", "/srv/git/calc.git", "file:///a/b", "https://[/a/b", "a/b c"):
        with pytest.raises(BadInput, match="does not name a repository"):
            parse_repository(text)
    for path in ("pull/1", "issues/0", "issues/²", "issues"):
        with pytest.raises(BadInput, match="not the address of an issue") as refusal:
            parse_issue(f"https://me:secret@github.com/a/b/{path}")
        assert "secret" not in str(refusal.value)
    with pytest.raises(BadInput, match="unencrypted"):
        parse_repository("http://git.example.com/a/b")


def test_a_token_goes_only_to_the_site_that_it_is_for(tmp_path):
    env = {"PATH": str(tmp_path), "GH_TOKEN": "gh\n", "GITHUB_TOKEN": "job", "GH_ENTERPRISE_TOKEN": "enterprise"}
    assert find_token(PUBLIC, env) == "gh"
    assert find_token(PUBLIC, env | {"GH_TOKEN": ""}) == "job"
    assert find_token(ENTERPRISE, env | {"GH_HOST": "git.example.com"}) == "enterprise"
    in_actions = {"PATH": str(tmp_path), "GITHUB_API_URL": ENTERPRISE.api, "GITHUB_TOKEN": "job"}
    assert find_token(ENTERPRISE, in_actions) == "job"
    for address, variables in ((ENTERPRISE, env), (ENTERPRISE, env | {"GH_HOST": "other"}), (PUBLIC, in_actions)):
        with pytest.raises(BadToken, match="There is no token"):
            find_token(address, variables)
    with pytest.raises(BadToken, match="holds characters"):
        find_token(PUBLIC, {"GH_TOKEN": "a\nHost: b"})


def test_gh_is_asked_for_that_host_and_cannot_hand_back_a_variable(tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$GH_ENTERPRISE_TOKEN$1-$2$3=$4"\n')
    (tmp_path / "gh").chmod(0o755)
    env = {"PATH": str(tmp_path), "GH_ENTERPRISE_TOKEN": "enterprise"}
    assert find_token(ENTERPRISE, env) == "auth-token--hostname=git.example.com"


def test_githubkit_is_loaded_only_for_a_request():
    script = "import sys, goalkeeper.providers.github.provider; sys.exit('httpx' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
