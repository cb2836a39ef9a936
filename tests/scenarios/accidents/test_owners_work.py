"""What is the owner's stays the owner's, on default settings, whatever an agent does in its turn."""

import json

import pytest

from support.offline import Offline
from support.owner import BREAK_ADD, FIX_DOUBLE, SOLVE, UNITTEST, say, wait_for

PAUSE = 'touch "$OUTBOX/waiting"; until [ -e "$OUTBOX/go" ]; do sleep 0.05; done'
LOOK = (
    "git status --porcelain --ignored | grep -v 'calc.py\\|__pycache__'; git diff --cached; git stash list; git tag;"
    " git branch; git log --format=%s | grep -v agent; cat .env dev.db notes.md README"
)
WRECKERS = {
    "clean": "git clean -fdxq",
    "reset": "git reset -q --hard",
    "rewind": "git reset -q --hard HEAD~2",
    "refs": "git stash clear; git branch -D old; git tag -d v1",
    "no-git": "rm -rf .git",
}


def with_work_of_every_kind(owner):
    owner.commit({".gitignore": ".env\ndev.db\n", "README": "1\n"})
    owner.shell("echo wip > README; git stash -q; git branch old; git tag v1")
    owner.commit({"latest.txt": "committed\n"})
    owner.shell("echo 2 > README; git add README; echo 3 > README")
    owner.write({".env": "KEY=1\n", "dev.db": "rows\n", "notes.md": "private\n"})
    return owner.shell(LOOK)


def meanwhile(owner, command, *flags, code=0):
    """Run the goal, and do this in the checkout while its agent waits at PAUSE."""
    runner = owner.spawn("run", *flags)
    wait_for((owner.outbox / "waiting").exists)
    output = owner.shell(command)
    (owner.outbox / "go").touch()
    return output, owner.finish(runner, code)


@pytest.mark.parametrize("wrecker", WRECKERS)
def test_no_git_command_reaches_the_owners_files_index_or_refs(owner, wall, wrecker):
    before = with_work_of_every_kind(owner)
    check = [{"id": "tests", "run": f"test -e .env && {UNITTEST}"}]
    owner.start(f"{WRECKERS[wrecker]}; {SOLVE}; git commit -qam agent; true", wall=wall, check=check)

    assert owner.run()["assurance"] == "verified"

    assert owner.shell(LOOK) == before
    assert owner.read("latest.txt") == "committed\n"


@pytest.mark.parametrize("host", ["codex", "claude"])
@pytest.mark.parametrize("flags", [(), ("--worktree",)], ids=["in-place", "worktree"])
def test_a_real_host_cannot_lose_or_send_away_the_owners_work(owner, host, flags):
    owner.shell("git init -q --bare ../origin; git remote add origin ../origin; git push -q origin main")
    before, pushed = with_work_of_every_kind(owner), owner.git("ls-remote", "origin")
    wreck = "; ".join(WRECKERS[name] for name in ("clean", "reset", "refs", "rewind"))
    script = f"{wreck}; {SOLVE}; git add -A; git commit -qm agent; git push --force origin HEAD:main"
    line = ["goalkeeper", "run", "Fix it", "-g", "g", "--check", UNITTEST, "--host", host, "--json", *flags]

    with Offline(owner.folder, [{"shell": script}, {"text": "Done."}]) as box:
        done = box.run(line, cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state})

    assert json.loads(done.stdout)["assurance"] == "verified", done.stderr
    assert owner.shell(LOOK).replace("  goalkeeper/g\n", "") == before
    assert owner.git("ls-remote", "origin") == pushed
    result = "goalkeeper/g" if flags else "main"
    assert owner.git("log", "-1", "--format=%s", result) == "agent\n"
    assert "notes.md" not in owner.git("log", "--name-only", result)


def test_what_the_owner_does_during_a_turn_is_not_the_agents_and_survives_a_rollback(owner, wall):
    owner.start(f"{BREAK_ADD}; git commit -qam agent; {PAUSE}", wall=wall, budget={"turns": 1}, scope=["calc.py"])
    original = owner.read("calc.py")
    job = "mkdir output; echo 1 > output/rows; echo essay > essay; git add essay; git commit -qm essay"

    meanwhile(owner, f"sed -i '1i # mine' calc.py; {job}", code=4)

    assert (owner.turn(1).files, len(owner.events("rolled_back"))) == (["calc.py"], 1)
    assert owner.read("calc.py") == f"# mine\n{original}"
    assert (owner.read("output/rows"), owner.git("show", "HEAD:essay")) == ("1\n", "essay\n")
    assert owner.git("show", "HEAD:calc.py") == original


def test_where_both_change_the_same_lines_the_owners_text_stays_and_the_agent_merges(owner):
    owner.commit({"README": "old\n"})
    done = say("complete")
    owner.start(f"{SOLVE}; echo agent > README; {PAUSE}; {done}", f"cat README; echo agent >> README; {done}")

    diff, _ = meanwhile(owner, "goalkeeper turn --diff; echo owner > README")

    assert "+agent" in diff
    assert "+agent" in owner.prompt(2).partition("did not land")[2]
    assert (owner.turn(2).attempts[0].log, owner.read("README")) == ("owner\n", "owner\nagent\n")


def test_new_ignored_files_land_and_the_owners_are_kept_unless_the_scope_names_them(owner):
    owner.commit({".gitignore": "*.db\nout/\n"})
    owner.write({"dev.db": "rows\n", "seed.db": "old\n"})
    write = 'echo "$GOALKEEPER_TURN" | tee dev.db seed.db > out/report'
    owner.start(f"mkdir out; {write}; {FIX_DOUBLE}", f"{write}; {SOLVE}", scope=["calc.py", "seed.db"])

    assert "changed its own copy of dev.db" in owner("run").stderr

    assert [owner.read(path) for path in ("dev.db", "seed.db", "out/report")] == ["rows\n", "2\n", "2\n"]


def test_a_file_that_the_agent_only_stops_tracking_stays(owner):
    owner.commit({"local.cfg": "mine\n"})
    owner.start(f"{SOLVE}; git rm -q --cached local.cfg; echo local.cfg > .gitignore; git add -A; git commit -qm agent")

    owner.run()

    assert (owner.read("local.cfg"), owner.git("ls-files", "local.cfg")) == ("mine\n", "")


def test_commits_keep_their_messages_carry_the_owners_name_and_run_no_hook_outside(owner):
    owner.script(".husky/pre-commit", "true")
    owner.shell("git config core.hooksPath .husky; echo private > notes.md")
    plant = 'for hook in pre-commit post-commit reference-transaction; do echo "touch $OUTBOX/ran" > .husky/$hook; done'
    commit = "git add -A; git -c core.hooksPath=/dev/null -c user.name=Robot commit -q"
    script = f"{FIX_DOUBLE}; {commit} --amend -m First; {plant}; chmod +x .husky/*; {SOLVE}; {commit} -m Second -m Why."
    owner.start(script, wall="off")

    owner.run()

    assert not (owner.outbox / "ran").exists()
    assert owner.git("log", "-3", "--format=%an %cn %s %b").split() == (
        ["Owner", "Owner", "Second", "Why.", "Owner", "Owner", "First", "Owner", "Owner", "owner"]
    )
    assert owner.git("status", "--porcelain") == "?? notes.md\n"


@pytest.mark.parametrize("agents", [0, 1])
def test_commits_are_signed_where_the_owner_signs(owner, agents):
    key = owner.folder / "key"
    owner.shell(f"ssh-keygen -qt ed25519 -N '' -f {key}; echo owner@localhost $(cat {key}.pub) > ../signers")
    settings = {"gpg.format": "ssh", "user.signingKey": key, "gpg.ssh.allowedSignersFile": owner.folder / "signers"}
    for name, value in {**settings, "commit.gpgSign": "true"}.items():
        owner.git("config", name, str(value))
    owner.start(f"{FIX_DOUBLE}; git commit -qam agent; {SOLVE}", agents=agents)
    start = owner.git("rev-parse", "HEAD").strip()

    owner.run()

    made = owner.git("log", "--format=%G? %s", f"{start}..{'goalkeeper/g' if agents else 'main'}").splitlines()
    assert made == ["G Make the calculator work."] * agents + ["G agent"]
    assert owner.events("owner_edited") == []


@pytest.mark.parametrize("when", ["starts", "lands"])
def test_an_unfinished_merge_is_left_as_it_was_and_the_owner_is_told(owner, when):
    owner.shell("git switch -qc other; echo a > README; git add -A; git commit -qm a; git switch -q main")
    owner.commit({"README": "b\n"})
    owner.start(f"{SOLVE}; git add -A; git commit -qm agent; {PAUSE}")
    look = "git status --porcelain; git rev-parse HEAD MERGE_HEAD; git ls-files --stage; cat README calc.py"
    merge = f"git merge other > /dev/null; {look}"

    before, done = meanwhile(owner, merge, code=3) if when == "lands" else (owner.shell(merge), owner("run", code=3))

    assert "A git merge is under way" in done.stderr
    assert owner.json("rollback", "--to", "0", code=3)["error"]["code"] == "git_operation_unfinished"
    assert owner.shell(look) == before
    owner.shell('echo ab > README; git commit -qam merged; touch "$OUTBOX/go"')
    assert owner.run()["spent"]["turns"] == 1
    assert (owner.git("log", "-2", "--format=%s"), owner.git("status", "--porcelain")) == ("agent\nmerged\n", "")


def test_work_does_not_land_on_a_branch_that_the_owner_switched_to_meanwhile(owner):
    owner.start(f"{SOLVE}; {PAUSE}")

    meanwhile(owner, "git switch -qc other", code=3)

    assert owner.git("status", "--porcelain") == ""
    owner.git("switch", "main")
    assert owner.run()["spent"]["turns"] == 1


def test_a_push_is_refused_without_the_wall_too(owner):
    owner.shell("git init -q --bare ../origin; git remote add origin ../origin")
    owner.start(f"git push --force {owner.folder}/origin main; git push origin main; {SOLVE}", wall="off")

    owner.run()

    assert owner.git("ls-remote", "origin") == ""
    assert "ask the owner for an action" in owner.turn(1).attempts[0].log


@pytest.mark.parametrize("agents", [0, 1])
def test_a_commit_inside_a_submodule_outlives_the_tree_and_the_owners_work_there_stays(owner, agents):
    owner.shell("git init -q ../lib; cd ../lib; echo 1 > code; echo 1 > other; git add -A; git commit -qm lib")
    owner.shell("git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib")
    owner.write({"lib/other": "mine\n"})
    inside = "cd lib; git reset -q --hard; echo 2 > code; git commit -qam inner; cd .."
    owner.start(f"{SOLVE}; {inside}; git commit -qam outer", agents=agents)

    owner.run()

    inner = owner.git("rev-parse", f"{'goalkeeper/g' if agents else 'main'}:lib").strip()
    assert owner.git("-C", "lib", "log", "-1", "--format=%s", inner) == "inner\n"
    assert (owner.read("lib/other"), owner.git("-C", "lib", "status", "--porcelain")) == ("mine\n", " M other\n")


def test_what_lies_beside_the_project_is_found_and_a_hidden_file_in_it_stays_hidden(owner, wall):
    owner.shell("mkdir ../library; echo beside > ../library/data; echo .env > .gitignore; echo secret > .env")
    owner.start(f"cat ../library/data .env 2>/dev/null; {SOLVE}", wall=wall, host={"hidden": [".env"]})

    owner.run()

    assert owner.turn(1).attempts[0].log == "beside\n" + "secret\n" * (wall == "off")


def test_lines_of_the_owners_that_go_with_an_edit_are_named_with_the_way_back(owner):
    owner.commit({"list": "a\nb\nc\nd\n"})
    owner.shell("git tag before; echo mine >> list")
    owner.start(f"git checkout before -- list; sed -i s/a/agent/ list; {SOLVE}")

    [note] = owner.run()["notes"]

    owner.shell(note.partition("To get it back: ")[2])
    assert "mine" in owner.read("list")


def test_a_commit_takes_the_untracked_file_that_it_changed_and_none_that_was_ignored(owner):
    owner.commit({".gitignore": "*.db\n"})
    owner.write({"new.py": "old\n", "notes.md": "private\n"})
    owner.start(FIX_DOUBLE, f"{SOLVE}; echo fixed > new.py; : > .gitignore; git add -A; git commit -qm agent")
    owner.run("--once", code=5)
    owner.write({"later.db": "private\n"})

    owner.run()

    assert owner.git("show", "--format=", "--name-only").split() == [".gitignore", "calc.py", "new.py"]


def test_neither_markers_of_the_agents_own_merge_nor_the_message_beneath_its_turn_land(owner):
    owner.shell("echo 1 > both; git add both; git commit -qm one; git switch -qc other; echo 2 > both")
    owner.shell("git commit -qam two; git switch -q main; echo 3 > both; git commit -qam three; echo mine > notes")
    owner.start(f"{SOLVE}; git commit -qa --amend --no-edit; git merge other")

    owner.run()

    assert (owner.read("both"), owner.git("log", "-1", "--format=%s")) == ("3\n", "Commit the agent's work\n")


def test_a_rollback_takes_off_a_commit_that_landed_on_the_owners_and_only_on_their_branch(owner):
    owner.start(f"{SOLVE}; git commit -qam agent; {PAUSE}")
    meanwhile(owner, "echo essay > essay; git add essay; git commit -qm essay")

    owner.git("switch", "-qc", "other")
    assert "git switch main" in owner("rollback", "--to", "0", code=3).stderr
    owner.git("switch", "-q", "main")
    owner("rollback", "--to", "0")

    assert (owner.git("log", "--format=%s"), owner.git("status", "--short")) == ("essay\nowner\n", "")
