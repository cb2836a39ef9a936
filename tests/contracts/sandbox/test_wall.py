import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from goalkeeper.sandbox import bubblewrap
from goalkeeper.sandbox.wall import Mount
from support.tools import system_tool

CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


def make(root, *files):
    """Each file holds its own name."""
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


@pytest.fixture
def listen():
    servers = []

    def listen(path):
        path.parent.mkdir(exist_ok=True)
        servers.append(socket.socket(socket.AF_UNIX))
        servers[-1].bind(str(path))
        servers[-1].listen()
        return path

    yield listen
    for server in servers:
        server.close()


def test_only_what_is_listed_can_be_written(sh, make_wall, tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xc3\xa9 \n\xff")
    odd.mkdir()
    wall = make_wall(writable=(odd,))
    assert sh("touch new", wall, cwd=odd).code == 0
    assert "Read-only" in sh("touch new", wall).err
    assert [path.parent for path in tmp_path.rglob("new")] == [odd]


@pytest.mark.parametrize("attempt", ["cat state/db", "touch state/new", "cat key", "echo x > key", "rm key"])
def test_hidden_paths_can_be_neither_read_nor_written(sh, make_wall, tmp_path, attempt):
    make(tmp_path, "state/db", "key")
    result = sh(attempt, make_wall(writable=(tmp_path,), hidden=(tmp_path / "state", tmp_path / "key")))
    assert result.code not in (0, 127)
    assert result.out == ""
    assert (tmp_path / "key").read_text() == "key"


@pytest.mark.parametrize("order", [tuple, lambda paths: tuple(reversed(paths))])
def test_the_deeper_path_wins(sh, make_wall, tmp_path, order):
    make(tmp_path, "state/db", "state/turn/prompt", "state/turn/private/key")
    wall = make_wall(
        hidden=order([tmp_path / "state", tmp_path / "state/turn/private"]),
        writable=order([tmp_path, tmp_path / "state/turn"]),
    )
    assert sh("find state -type f; touch state/turn/result state/new", wall).out == "state/turn/prompt\n"
    assert (tmp_path / "state/turn/result").exists()
    assert sh("touch state/new", wall).code == 1


def test_at_one_path_the_stricter_rule_wins(sh, make_wall, tmp_path):
    make(tmp_path, "a/file", "b/file")
    a, b = tmp_path / "a", tmp_path / "b"
    result = sh("cat a/file b/file; touch a/new", make_wall(writable=(a, b), read_only=(a, b), hidden=(b,)))
    assert (result.code, result.out) == (1, "a/file")


def test_paths_that_do_not_exist_are_passed_over(sh, make_wall, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    gone = (tmp_path / "gone", tmp_path / "loop")
    wall = make_wall(hidden=gone, writable=(tmp_path, *gone), read_only=gone, mounts=(Mount(gone[0], tmp_path),))
    assert sh("ls", wall) == (0, False, "loop\n", "")


@pytest.mark.parametrize("folder", ["a", "a/b", "a/b/config", "c", "c/secret"])
def test_nothing_above_a_protected_path_can_be_renamed(sh, make_wall, tmp_path, folder):
    make(tmp_path, "a/b/config", "c/secret/key")
    wall = make_wall(writable=(tmp_path,), read_only=(tmp_path / "a/b/config",), hidden=(tmp_path / "c/secret",))
    assert "busy" in sh(f"mv {folder} {folder}2", wall).err
    assert sh("touch a/b/new c/new", wall).code == 0


def test_paths_given_through_links_count(sh, make_wall, tmp_path):
    make(tmp_path, "real/file", "real/private/key")
    link = tmp_path / "link"
    link.symlink_to(tmp_path / "real")
    wall = make_wall(writable=(link,), hidden=(link / "private",))
    assert sh(f"cat file private/key '{link}/private/key'; touch '{link}/new'", wall, cwd=link).out == "real/file"
    assert (tmp_path / "real/new").exists()


@pytest.mark.parametrize("writable", [True, False])
def test_a_snapshot_stands_in_for_the_workspace_with_folders_lent(sh, make_wall, tmp_path, writable):
    make(tmp_path, "work/code", "envs/one/lib", "state/db", "state/snapshot/code")
    work, snapshot = tmp_path / "work", tmp_path / "state/snapshot"
    (work / ".venv").symlink_to(tmp_path / "envs/one")
    mounts = (Mount(work / ".venv", work / ".venv", writable=False), Mount(snapshot, work, writable))
    wall = make_wall(hidden=(tmp_path / "state",), mounts=mounts)
    result = sh("cat code .venv/lib ../state/db; touch built .venv/new", wall, cwd=work)
    assert result.out == "state/snapshot/code" + "envs/one/lib"
    assert (snapshot / "built").exists() == writable
    assert sorted(os.listdir(work)) == [".venv", "code"]
    assert os.listdir(work / ".venv") == ["lib"]


def test_a_hidden_folder_stays_hidden_inside_a_mount_but_can_itself_be_mounted(sh, make_wall, tmp_path):
    make(tmp_path, "data/public", "data/holdout/answers", "snapshot/code", "work/code")
    work, holdout = tmp_path / "work", tmp_path / "data/holdout"
    mounts = (Mount(tmp_path / "snapshot", work), Mount(holdout.parent, work / "data"), Mount(holdout, work / "check"))
    found = sh("find . -type f | sort", make_wall(hidden=(holdout,), mounts=mounts), cwd=work).out
    assert found.split() == ["./check/answers", "./code", "./data/public"]


def test_temporary_files_are_private(sh, make_wall, in_real_tmp):
    other = in_real_tmp()
    wall = make_wall()
    result = sh('echo "$TMPDIR $TEMP"; ls /tmp; touch /tmp/mine', wall, env={"TMPDIR": str(other), "TEMP": str(other)})
    assert result.out.startswith("/tmp /tmp\n")
    assert other.name not in result.out
    assert (wall.tmp / "mine").exists()


@pytest.mark.parametrize("named_by", ["argv", "script", "env", "cwd", "relative path", "wall"])
def test_an_entry_of_the_real_tmp_that_is_named_stays_readable(sh, make_wall, in_real_tmp, named_by):
    entry = in_real_tmp("gk with space-")
    make(entry, "sub/file")
    script = f"cd /tmp && cd '{entry.name}' && cat sub/file && touch new"  # by itself, this does not name it
    assert sh(script, make_wall()).out == ""
    result = {
        "argv": lambda: sh(["sh", "-c", script, entry], make_wall()),
        "script": lambda: sh(f"true '{entry}';{script}", make_wall()),
        "env": lambda: sh(script, make_wall(), env={"PYTHONPATH": f"/lib:{entry}:/usr"}),
        "cwd": lambda: sh(script, make_wall(), cwd=entry / "sub"),
        "relative path": lambda: sh(f"true '../{entry.name}/x';{script}", make_wall(), cwd=in_real_tmp()),
        "wall": lambda: sh(script, make_wall(writable=(entry / "sub",))),
    }[named_by]()
    assert result.out == "sub/file"
    assert "Read-only" in result.err


def test_a_workspace_that_is_an_entry_of_tmp_or_a_link_there_is_writable(sh, make_wall, in_real_tmp):
    work = in_real_tmp()
    link = Path(f"{work}-link")
    link.symlink_to(work)
    try:
        wall = make_wall(writable=(link,))
        assert [sh(f"touch {path}/{path.name}", wall, cwd=link).code for path in (link, work)] == [0, 0]
    finally:
        link.unlink()
    assert sorted(os.listdir(work)) == [work.name, link.name]


def test_a_postgres_socket_in_tmp_stays(sh, make_wall, listen, marker):
    path = listen(Path(f"/tmp/.s.PGSQL.{marker}"))
    try:
        assert sh([sys.executable, "-c", CONNECT, path.name], make_wall(), cwd=Path("/tmp")).code == 0
    finally:
        path.unlink()


@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [
        ("bus", "XDG_RUNTIME_DIR", "{folder}"),
        ("systemd/private", "XDG_RUNTIME_DIR", "{folder}"),
        ("docker.sock", "XDG_RUNTIME_DIR", "{folder}"),
        ("s", "DOCKER_HOST", "unix://{folder}/s"),
        ("s", "DBUS_SESSION_BUS_ADDRESS", "unix:path={folder}/s,guid=1"),
        ("s", "TMUX", "{folder}/s,1,0"),
    ],
)
def test_sockets_that_run_code_are_out_of_reach_unless_listed(
    sh, make_wall, in_real_tmp, listen, name, variable, value
):
    folder = in_real_tmp()
    blocked, harmless = listen(folder / name), listen(folder / "database")
    env = {variable: value.format(folder=folder)}

    def connects(path, wall):
        return sh([sys.executable, "-c", CONNECT, path], wall, env=env).code == 0

    assert connects(harmless, make_wall())
    assert not connects(blocked, make_wall())
    assert connects(blocked, make_wall(writable=(blocked,)))


@pytest.mark.parametrize("network", [True, False])
def test_the_network_can_be_turned_off(sh, make_wall, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert (sh([sys.executable, "-c", code], make_wall(network=network)).code == 0) == network


def test_shared_memory_works_and_outside_processes_are_not_seen(sh, make_wall):
    code = "import multiprocessing, psutil; multiprocessing.Lock(); print(psutil.pids()[:2], len(psutil.pids()) < 4)"
    assert sh([sys.executable, "-c", code], make_wall()).out == "[1, 2] True\n"


def test_a_hosts_own_sandbox_starts_inside_and_sees_no_more(sh, make_wall, tmp_path):
    make(tmp_path, "state/db", "code")
    wall = make_wall(hidden=(tmp_path / "state",))
    assert sh("bwrap --unshare-user --ro-bind / / cat code state/db", wall).out == "code"


def test_a_cover_cannot_be_unmounted(sh, make_wall, tmp_path):
    make(tmp_path, "state/db")
    result = sh(f"{system_tool('umount')} -l state; cat state/db", make_wall(hidden=(tmp_path / "state",)))
    assert (result.code, result.out) == (1, "")


@pytest.mark.usefixtures("make_wall")
@pytest.mark.parametrize(
    ("bwrap", "reason"),
    [
        (None, "bubblewrap is not installed"),
        ("echo 'bwrap: No permissions' >&2; exit 1", "bubblewrap cannot start (bwrap: No permissions): "),
        ("echo 'bwrap: Unknown option --x' >&2; exit 1", "upgrade bubblewrap"),
        ('until [ "$1" = -- ]; do shift; done; shift; exec "$@"', "does not confine"),
        ("exit 0", "does not confine"),
    ],
)
def test_the_self_test_says_what_is_wrong(tmp_path, bwrap, reason):
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        (tmp_path / "bwrap").chmod(0o755)
    code = "from goalkeeper.sandbox.level import self_test; print(self_test())"
    assert reason in subprocess.check_output([sys.executable, "-c", code], env={"PATH": str(tmp_path)}, text=True)


def test_a_hidden_folder_that_goes_just_as_the_wall_is_raised_stops_nothing(sh, make_wall, tmp_path, monkeypatch):
    (doomed := tmp_path / "state").mkdir()
    options = bubblewrap.options

    def options_and_then_it_goes(*arguments):
        chosen = options(*arguments)
        shutil.rmtree(doomed, ignore_errors=True)
        return chosen

    wall = make_wall(hidden=(doomed,), read_only=(tmp_path,))
    monkeypatch.setattr(bubblewrap, "options", options_and_then_it_goes)

    ended = sh("echo ran", wall)

    assert (ended.out, "bwrap" in ended.err) == ("ran\n", True)
