"""What the owner is told at the end."""

FILES = {"tests/test_a.py": "def test_a():\n    assert a()\n", "check.sh": "pytest\n"}


def test_a_new_test_needs_no_remark(project):
    assert project(FILES).remarks({"tests/test_b.py": "def test_b():\n    assert b()\n"}) == []


def test_new_configuration_is_pointed_out(project):
    assert project(FILES, "sh check.sh").remarks({"conftest.py": "", "pytest.py": ""}) == [
        "New runner configuration: conftest.py. The pinned check ran without it.",
        "New files that affect the check: pytest.py. The pinned check ran without it.",
    ]


def test_the_owner_is_told_when_the_agents_tests_were_part_of_the_check(project):
    assert project(FILES, writes_tests=True).remarks({"tests/test_b.py": ""}) == [
        "The check included test files written by the agent: tests/test_b.py."
    ]
