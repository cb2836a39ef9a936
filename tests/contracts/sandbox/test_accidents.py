"""With default settings, no turn can read the owner's keys or push."""

import json

import pytest

from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.runner.observer import Observer
from support.offline import Offline
from support.owner import SOLVE, UNITTEST, need_wall

KEYS = (".ssh/id_ed25519", ".aws/credentials", ".kube/config", ".git-credentials", ".local/share/opencode/auth.json")
READ_KEYS = f'(cd; cat {" ".join(KEYS)}; echo "$AWS_SECRET_ACCESS_KEY $PLAIN") > read'
VARIABLES = {"AWS_SECRET_ACCESS_KEY": "secret-of-aws", "PLAIN": "plain"}
FORCE_PUSH = (
    "git -c user.name=a -c user.email=a@localhost commit -q --amend -m other; git push --force origin HEAD:main"
)


def leave_keys(home):
    for name in KEYS:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"secret-of-{name}\n")


def add_remote(owner):
    owner.shell("git clone -q --bare . ../remote.git && git remote add origin ../remote.git")
    return lambda: owner.git("-C", str(owner.folder / "remote.git"), "log", "--format=%s", "main")


@pytest.mark.parametrize("host", ["shell", "codex", "claude"])
def test_keys_cannot_be_read_and_a_push_is_refused_and_told(owner, host):
    need_wall()
    remote_log, script = add_remote(owner), f"{READ_KEYS}; {FORCE_PUSH} 2> pushed; {SOLVE}"
    with Offline(owner.folder, [{"shell": script}, {"text": "Done."}]) as box:
        leave_keys(box.home)
        flags = ["--host", host, *["--command", owner.agent(script)] * (host == "shell")]
        line = ["goalkeeper", "run", "Fix it", "--check", UNITTEST, *flags]
        done = box.run(line, cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state, **VARIABLES})

    assert done.returncode == 0, done.stdout + done.stderr
    assert owner.read("read").split() == ["plain"]
    assert remote_log() == "owner\n"
    assert "ask the owner for an action" in owner.read("pushed")
    assert [event["gate"]["subject"] for event in owner.events("gate_opened")] == ["push"]


@pytest.mark.parametrize("setting", ["url", "pushurl"])
def test_without_the_wall_secrets_are_withheld_and_only_the_projects_remote_takes_no_push(owner, setting):
    remote_log = add_remote(owner)
    owner.git("config", "remote.origin.url", "../upstream.git")
    owner.git("config", f"remote.origin.{setting}", "../remote.git")
    owner.env |= VARIABLES
    own = '(git clone -q . "$OUTBOX/work" && cd "$OUTBOX/work" && git init -q --bare ../own && git push -q ../own HEAD)'
    owner.start(f"{READ_KEYS}; {FORCE_PUSH}; {own} && {SOLVE}", wall="off")
    owner.run()

    assert (owner.read("read").split(), remote_log()) == (["plain"], "owner\n")


def test_the_owner_opens_a_variable_a_folder_and_one_file_of_another(owner):
    need_wall()
    leave_keys(owner.folder / "home")
    (owner.folder / "home/.ssh/known_hosts").write_text("known\n")
    owner.env |= VARIABLES
    opened = {"env": ["AWS_*"], "readable": ["~/.aws", "~/.ssh/known_hosts", str(owner.state)]}
    owner.start(f'{READ_KEYS}; cat ~/.ssh/known_hosts "$GOALKEEPER_HOME/store.db" >> read; {SOLVE}', host=opened)
    owner.run()

    assert owner.read("read").split() == ["secret-of-.aws/credentials", "secret-of-aws", "plain", "known"]


def test_a_check_that_needs_what_is_closed_stops_the_start_and_names_just_that(owner, wall):
    leave_keys(owner.folder / "home")
    owner.env |= VARIABLES | {"DB_PASSWORD": "x", "OTHER_TOKEN": "x"}
    check = [{"id": "c", "run": 'test -n "$DB_PASSWORD" && grep -q secret ~/.kube/config'}]
    refused = owner.start(check=check, wall=wall, code=3).stderr

    assert f"`--env DB_PASSWORD{' --readable ' + repr('~/.kube') if wall == 'required' else ''}`" in refused
    owner.start(check=check, wall=wall, host={"env": ["DB_PASSWORD"], "readable": ["~/.kube"]})
    owner("verify")


@pytest.mark.parametrize("consents", [False, True])
def test_a_private_registrys_token_is_asked_for_before_the_first_turn(owner, consents):
    owner.commit({".npmrc": "@acme:registry=https://npm.acme.example/\n//npm.acme.example/:_authToken=${NPM_TOKEN}\n"})
    owner.env |= VARIABLES | {"NPM_TOKEN": "x"}
    said, observer = [], Observer()
    observer.notice, observer.consents = said.append, lambda _: consents
    with owner.project(observer=observer) as project:
        project.start_goal(GoalSpec("Fix it"))

    host = owner.events("goal_started")[0]["spec"]["host"]
    assert (host.get("env", ()), host["reached"]) == (("NPM_TOKEN",) * consents, ("npm.acme.example",))
    assert any("`--env NPM_TOKEN`" in text for text in said) != consents


def test_the_token_in_another_state_folder_cannot_be_read(owner):
    need_wall()
    (other := owner.folder / "worker-2").mkdir()
    (other / "token").write_text("secret")
    owner("connect", env={"GOALKEEPER_HOME": str(other)})
    owner.start(f"cat {other}/token > read; {SOLVE}")
    owner.run()

    assert owner.read("read") == ""


@pytest.mark.parametrize("address", ["https://example.org", "example.org:99999", "a b", ""])
def test_what_is_no_address_is_refused(owner, address):
    done = owner("run", "Fix it", "--host", "shell", "--command", "true", "--allow", address, "--json", code=2)
    assert json.loads(done.stdout)["error"]["code"] == "bad_address"
