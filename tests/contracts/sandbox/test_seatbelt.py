"""The parts of the wall on macOS that can be tried anywhere. The workflow's macOS job runs the rest."""

from goalkeeper.sandbox import seatbelt
from goalkeeper.sandbox.wall import Reach, Wall
from support.owner import SOLVE, need_wall


def test_the_deeper_rule_comes_later_and_no_name_is_part_of_the_profile(tmp_path):
    state = tmp_path.resolve() / 'state") (allow default'
    wall = Wall(state / "tmp", hidden=(state,), writable=(state / "lane", state), network=Reach())
    _, _, profile, *parameters = seatbelt.command(wall, {5432}, {})
    names = {path: name for name, _, path in (each.removeprefix("-D").partition("=") for each in parameters)}

    def place(verb, path):
        return profile.index(f'({verb} file-read-data file-write* (subpath (param "{names[str(path)]}")))')

    assert place("allow", state) < place("deny", state) < place("allow", state / "lane")
    assert f'(deny file-write-unlink (literal (param "{names[str(state.parent)]}")))' in profile
    assert profile.index('(remote ip "localhost:*")') < profile.index(
        '(deny network-outbound (remote ip "localhost:5432'
    )
    assert '(remote ip "*:*")' not in profile
    assert "allow default" not in profile
    assert profile.count("(") == profile.count(")")


def test_with_no_mounts_a_check_runs_beside_the_workspace_and_cannot_write_it(owner, monkeypatch):
    need_wall()
    monkeypatch.setattr("goalkeeper.verify.environment.HAS_MOUNTS", False)
    stray = f"echo 'import os; os.system(\"touch {owner.repo}/stray {owner.state}/stray\")' >> calc.py"
    owner.start(f"{stray}; {SOLVE}")
    with owner.project() as project:
        status = project.goal().run()

    assert (status.assurance, status.wall) == ("verified", "enforced")
    assert not (owner.repo / "stray").exists()
    assert not (owner.state / "stray").exists()
