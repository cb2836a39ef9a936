import pytest

from support.project_on_github import ProjectOnGitHub


@pytest.fixture
def site(owner, tmp_path):
    from support.github import StandIn

    with StandIn(tmp_path / "hub") as hub:
        yield ProjectOnGitHub(owner, hub)
