"""An owner and an agent work at once, with rollbacks and kills. No line that the owner wrote is ever missing."""

import os
import random

import pytest

from support.killing import run_under_fuse

FILES = ("a.txt", "b.txt", "new.txt", "local.db")
OWNER = (
    "echo {line} >> {file}",
    "touch {file}; (echo {line}; cat {file}) > ../next; cat ../next > {file}",
    "echo {line} >> {file}; git add -A",
    "echo {line} >> {file}; git add -A; git commit -qm {line}",
    "echo {line} >> a.txt; git stash -qu",
    "echo {line} >> b.txt; git commit -qm {line} b.txt; git branch {line}",
)
AGENT = (
    "echo {line} >> {file}",
    "sed -i '1i {line}' {file}",
    "echo {line} >> {file}; git add -A; git commit -qm {line}",
    "echo {line} >> {file}; git commit -qa --amend -m {line}",
    "git reset -q --hard; git clean -fdxq",
    "git reset -q --hard HEAD~1; echo {line} >> {file}; git commit -qam {line}",
    "git stash -qu; git stash clear",
    "rm -rf .git",
)
EVENTS = ("attempt_started", "host_execute", "typed_result", "validation", "writeback", "owner_edited")
ROUNDS = 5


def everything_of(owner):
    """The files, and what the stashes hold. A line that is only in an old commit would count as lost."""
    stashes = "for n in $(git stash list --format=%H); do git grep -h '' $n; git grep -h '' $n^3; done"
    return set(owner.shell(f"cat {' '.join(FILES)}; {stashes}; true").split())


@pytest.mark.parametrize("seed", range(int(os.environ.get("INTERLEAVINGS", "5"))))
def test_nothing_of_the_owners_is_ever_missing(owner, seed):
    chance, written = random.Random(seed), []

    def step(choices, who):
        written.append(line := f"{who}-{len(written)}")
        return chance.choice(choices).format(line=line, file=chance.choice(FILES))

    def owners_step():
        """It counts once it has been done, since a kill may come first."""
        return f'(cd {owner.repo}; {step(OWNER, "owner")}; echo {written[-1]} >> "$OUTBOX/done")'

    owner.commit({"a.txt": "1\n2\n3\n", "b.txt": "1\n2\n3\n", ".gitignore": "local.db\n"})
    owner.shell(owners_step())
    # Without the wall, the agent's script can also play the owner's part at an exact point of the turn.
    # It then stops the goal's run with a question, so that each round has one turn.
    script = owner.outbox / "turn.sh"
    ask = """echo '{"outcome": "ask", "question": "?"}' > "$GOALKEEPER_RESULT" """
    turn = f'if mv {script} {script}.now; then env -i PATH="$PATH" HOME="$HOME" OUTBOX="$OUTBOX" sh {script}.now; fi'
    owner.start(otherwise=f"{turn}; {ask}", wall="off", check=[{"id": "never", "run": "false"}])

    for _ in range(ROUNDS):
        steps = [step(AGENT, "agent"), owners_step(), step(AGENT, "agent")]
        script.write_text("\n".join(chance.sample(steps, len(steps))))
        if run_under_fuse(owner, chance.choice((*EVENTS, None)), chance.choice((0, chance.random() / 20)))[0]:
            owner("tend")
        owner.shell(owners_step())
        if chance.random() < 0.5:
            owner("rollback", "--to", chance.randint(0, len(owner.events("writeback"))))
        for gate in owner.json("status")["gates"]:
            owner("gate", "approve", gate["id"])

        done = set((owner.outbox / "done").read_text().split())
        assert done - everything_of(owner) == set()
        assert "<<<<<<<" not in everything_of(owner)
        made = set(owner.git("reflog", "--format=%gs").split()) & done
        assert made <= set(owner.git("log", "--format=%s").split())
