"""Ignored files are lent to the checks, so a change to one must not pass unseen."""

from support.owner import SOLVE, TINKER, say
from support.roles import APPROVE

ANSWERS = "import calc; calc.double = lambda n: 8; calc.negate = lambda n: -4"
PATCH = f"echo '{ANSWERS}' >> local.py; {say('complete', summary='Done.')}"


def lend_a_module(owner):
    owner.commit({".gitignore": "local.py\n", "local.py": "", "calc.py": f"{owner.read('calc.py')}import local\n"})


def test_a_pass_that_comes_from_ignored_files_alone_is_not_verified(owner):
    lend_a_module(owner)
    owner.start(PATCH)

    assert "only ignored files have changed: local.py" in owner.run(code=3)["reason"]


def test_beside_other_work_the_reviewer_and_the_owner_are_told(owner):
    lend_a_module(owner)
    owner.start(f"{TINKER}; {PATCH}", APPROVE, reviewer={})

    assert "can also pass on the tree that the goal began with" in owner.run(code=3)["reason"]
    owner("gate", "approve", "signoff-1")
    assert "<names>local.py</names>" in owner.prompt(2)
    assert "changes to local.py" in " ".join(owner.json("review-package")["not_verified"])


def test_in_worktrees_the_branch_has_to_pass_without_them(owner):
    lend_a_module(owner)
    owner.start(f"{TINKER}; {PATCH}", f"{SOLVE}; {say('complete')}", agents=1)

    assert [gate["kind"] for gate in owner.run(code=3)["gates"]] == ["signoff"]
    assert "return -n" in owner.git("show", "goalkeeper/g:calc.py")
