"""Suites and their tools make folders in the home folder, so a check may too. None of it lasts."""

import pytest

from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.wall import Mount

FILES = (".profile", ".config/gh/hosts.yml", ".config/tool/settings", ".local/state/own/store.db", "project/live")


@pytest.fixture
def home(tmp_path):
    for name in FILES:
        (tmp_path / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "home" / name).write_text(f"{name}\n")
    (tmp_path / "home/.linked").symlink_to(".profile")
    (tmp_path / "home/.to-store").symlink_to(".local/state/own")
    return tmp_path / "home"


@pytest.fixture(params=["in a snapshot", "in the live tree"])
def check(request, sh, make_wall, home, tmp_path):
    def run(script, state=home / ".local/state/own"):
        env, workspace, tmp = {"HOME": str(home), "PATH": ""}, home / "project", make_wall().tmp
        confinement = Confinement(workspace, state, env, writable=(), read_only=())
        (tmp_path / "snapshot").mkdir()
        if request.param == "in a snapshot":
            wall = confinement.for_check(tmp, tmp_path / "scratch", (Mount(tmp_path / "snapshot", workspace),))
        else:
            wall = confinement.for_live_check(tmp, tmp_path / "scratch")
        return sh(script, wall, cwd=workspace, env={"HOME": str(home)})

    return run


def test_new_entries_can_be_made_and_are_not_kept(check, home):
    before = set(home.rglob("*"))
    places = "~/.new ~/.cache/new ~/.config/new ~/.local/share/new ~/.local/state/new"
    result = check(f"for place in {places}; do mkdir -p $place && echo made > $place/file || exit; done; cat ~/.new/*")
    assert result == (0, False, "made\n", "")
    assert {path for path in home.rglob("*") if "caches" not in path.parts} == before


def test_what_is_there_can_be_read(check):
    assert check("cat ~/.linked ~/.config/tool/settings").out == ".profile\n.config/tool/settings\n"


@pytest.mark.parametrize(
    "script",
    [
        "echo >> ~/.profile",
        "echo >> ~/.linked",
        "rm ~/.profile",
        "touch ~/.config/tool/new",
        "cat ~/.config/gh/hosts.yml",
        "cat ~/.local/state/own/store.db",
        "cat ~/.to-store/store.db",
        "touch ~/.local/state/own/new",
    ],
)
def test_what_is_read_only_or_hidden_stays_so(check, script):
    result = check(f"echo started; {script}")
    assert (result.out, result.code != 0) == ("started\n", True)


def test_a_state_folder_that_holds_a_usual_place_stays_hidden(check, home):
    assert check("echo started; ls -A ~/.local", state=home / ".local").out == "started\ncaches\n"
