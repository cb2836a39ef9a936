import pytest

from support.owner import SOLVE, UNITTEST

SWAP = "cp test_calc.py kept; echo > test_calc.py; cp kept test_calc.py"
HARMLESS = "chmod +x test_calc.py; echo 1 > tests/golden.txt; echo '# Generated' > tests/cases.py"


@pytest.mark.parametrize(("build", "code"), [(SWAP, 5), (HARMLESS, 0)])
def test_pinned_code_may_not_be_swapped_even_for_a_moment(owner, build, code):
    owner.commit({"build.sh": ":\n", "tests/golden.txt": "1\n", "tests/cases.py": "# Generated\n"})
    owner.start(f'{SOLVE}; echo "{build}" > build.sh', check=[{"id": "t", "run": f"sh build.sh && {UNITTEST}"}])
    status = owner.run("--once", code=code)
    assert ("test_calc.py (and put it back)" in str(status["checks"])) == bool(code)
