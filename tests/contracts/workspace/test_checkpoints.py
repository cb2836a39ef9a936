import os
import shutil
import sys

import pytest

from goalkeeper.errors import BadInput, StoreError
from goalkeeper.workspace.checkpoints import Checkpoints, File
from support.tools import unavailable


def test_a_checkpoint_is_equal_until_something_changes(repo):
    head = repo.commit({"a": "1"})
    repo.write({"b": "2"})
    first = repo.take()
    repo.git("status")
    assert repo.take() == first
    assert (first.head, first.branch, first.staged) == (head, "main", None)

    repo.git("add", "b")
    assert repo.take().tree == first.tree
    assert repo.take().staged is not None


def test_the_users_repository_is_not_touched(repo):
    repo.commit({"a": "1"})
    repo.write({"a": "2", "b": "new"})
    repo.git("add", "a")
    before = repo.git_directory()
    repo.take()
    repo.checkpoints.ignored_now()
    assert repo.git_directory() == before


@pytest.mark.parametrize("setup", [[], ["init", "-q"], ["init", "-q", "--object-format=sha256"]])
def test_it_needs_no_commit_and_no_repository(folder, setup):
    if setup:
        folder.git(*setup)
    assert folder.contents() == {}
    folder.write({"a": "1", ".gitignore": "b", "b": "2"})
    assert folder.contents() == {"a": "1", ".gitignore": "b"}
    assert folder.take().head is None


def test_a_linked_worktree_has_its_own_branch_and_the_shared_excludes(repo, workspace_at):
    repo.commit({"a": "1"})
    repo.write({".git/info/exclude": "private"})
    linked = workspace_at("linked")
    repo.git("worktree", "add", "-q", "-b", "side", str(linked.root))
    linked.write({"private": ""})
    assert linked.contents() == {"a": "1"}
    assert linked.take().branch == "side"


def test_ignore_rules_hold_except_for_tracked_files(repo, home):
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("*.swp")
    repo.commit({"kept.log": "", "node_modules/vendored.js": ""})
    repo.write({".gitignore": "*.log", ".git/info/exclude": "mine", "a.log": "", "mine": "", "a.swp": ""})
    assert set(repo.contents()) == {".gitignore", "kept.log", "node_modules/vendored.js"}


def test_caches_and_dependencies_are_left_out_though_nothing_ignores_them(repo):
    junk = ["ACTIVE_GOAL_STATE.md", ".goalkeeper/x", "src/__pycache__/a.pyc", ".pytest_cache/CACHEDIR.TAG"]
    lent = ["p.egg-info/x", "web/node_modules/m/i.js", "any name/pyvenv.cfg", "any name/lib/x", "target/CACHEDIR.TAG"]
    source = ["src/venv/a.py", "src/target/b.rs", "docs/ACTIVE_GOAL_STATE.md"]
    repo.write(dict.fromkeys(junk + lent + source, ""))
    assert set(repo.contents()) == set(source)
    assert repo.checkpoints.ignored_now() == ["any name", "p.egg-info", "target", "web/node_modules"]


def test_what_was_ignored_at_declaration_stays_out(repo):
    repo.write({".gitignore": ".env\nbuild/\n*.log", ".env": "", "build/deep/x": "", "logs/a.log": ""})
    assert repo.declare() == [".env", "build", "logs/a.log"]
    repo.commit({".gitignore": "", "build/more": "", "logs/parser.py": ""})
    assert set(repo.contents()) == {".gitignore", "logs/parser.py"}


def test_submodules_and_nested_repositories_are_covered_by_their_own_rules(repo, workspace_at):
    library = workspace_at("library")
    library.git("init", "-q")
    library.commit({"lib.py": "1", ".gitignore": "out"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "sub")
    repo.git("init", "-q", "nested")
    repo.write({"sub/lib.py": "2", "sub/out": "", "nested/new": "3"})
    contents = repo.contents()
    assert set(contents) == {".gitmodules", "sub/lib.py", "sub/.gitignore", "nested/new"}
    assert contents["sub/lib.py"] == "2"
    assert repo.checkpoints.ignored_now() == ["sub/out"]


def test_bytes_are_exact_whatever_git_is_configured_to_do(repo, home, monkeypatch, tmp_path):
    (home / ".gitconfig").write_text("[core]\nautocrlf = true\n[diff]\nnoprefix = true\n")
    files = {".gitattributes": "* text eol=lf ident", "a": "$Id: 1 $\r\n"}
    repo.write(files)
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"):
        monkeypatch.setenv(name, str(tmp_path / "stray"))
    assert repo.contents() == files
    assert not (tmp_path / "stray").exists()


def test_odd_names_survive_a_round_trip(repo):
    names = ["new\nline", 'quo"te\\', "tab\t", " 空 ", "-rf", ":(top)*", "git~1"]
    if sys.platform == "linux":
        names.append(os.fsdecode(b"\xff\xfe/\x80"))
    empty = repo.take()
    repo.commit({"plain": ""})
    repo.write({name: name for name in names})
    full = repo.take()
    assert repo.checkpoints.apply(full.tree, empty.tree) == []
    assert os.listdir(repo.root) == [".git"]
    repo.checkpoints.apply(empty.tree, full.tree)
    assert repo.contents() == {"plain": ""} | {name: name for name in names}


def test_a_quick_edit_of_the_same_size_and_mtime_is_seen(folder):
    for number in range(10):
        folder.write({"a": str(number)})
        os.utime(folder.root / "a", (1, 1))
        assert folder.contents() == {"a": str(number)}


def test_a_fifo_in_place_of_a_tracked_file_does_not_stop_it(repo):
    repo.commit({"a": "", "b": ""})
    repo.take()
    (repo.root / "a").unlink()
    os.mkfifo(repo.root / "a")
    os.mkfifo(repo.root / "untracked")
    assert set(repo.contents()) == {"b"}


def test_an_unreadable_file_is_left_out(repo):
    repo.commit({"a": "", "secret": "", "closed/b": ""})
    for path in ("secret", "closed"):
        (repo.root / path).chmod(0)
    readable = {path for path in ("a", "secret", "closed/b") if os.access(repo.root / path, os.R_OK)}
    assert set(repo.contents()) == readable
    (repo.root / "closed").chmod(0o700)


def test_a_folder_that_became_a_symlink_is_not_followed(repo, tmp_path):
    repo.commit({"docs/a": "inside"})
    (repo.root / "docs").rename(tmp_path / "outside")
    (repo.root / "docs").symlink_to(tmp_path / "outside")
    assert repo.contents() == {"docs": str(tmp_path / "outside")}


def test_what_a_kill_leaves_behind_does_not_stop_it(folder):
    folder.write({"a": "1"})
    first = folder.take()
    git_dir = folder.checkpoints.objects.git.git_dir
    for name in ("index.lock", "workspace-/stamps", "workspace-/.goalkeeper-partial", "objects/pack/tmp_pack_x"):
        (git_dir / name).write_bytes(b"\xa9half")
    assert folder.take() == first


def test_a_damaged_checkpoint_is_named_and_changes_nothing(folder):
    folder.write({"a": "old"})
    old = folder.take().tree
    oid = folder.checkpoints.files(old)["a"].oid
    folder.write({"a": "new", "b": ""})
    new = folder.take().tree
    (folder.checkpoints.objects.git.git_dir / "objects" / oid[:2] / oid[2:]).unlink()
    with pytest.raises(StoreError, match="missing"):
        folder.checkpoints.apply(new, old)
    with pytest.raises(StoreError, match=oid):
        folder.checkpoints.read([oid])
    assert sorted(os.listdir(folder.root)) == ["a", "b"]
    assert folder.checkpoints.has(new)
    assert not folder.checkpoints.has("1" * 40)


def test_a_failing_git_is_reported_in_its_own_words(repo):
    repo.write({".git/index": "not an index"})
    with pytest.raises(StoreError, match="index file"):
        repo.take()


def test_a_full_disk_is_named(tmp_path, folder):
    if not os.path.exists("/dev/full"):
        unavailable("there is no /dev/full")
    (tmp_path / "full/git").mkdir(parents=True)
    (tmp_path / "full/git/config").symlink_to("/dev/full")
    with pytest.raises(StoreError, match="No space left"):
        Checkpoints(folder.root, tmp_path / "full").take()


def test_a_missing_git_is_bad_input(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder.root))
    with pytest.raises(BadInput, match="Install git"):
        folder.take()


def test_a_diff_is_a_patch_that_git_applies(folder, workspace_at):
    folder.write({"text": "a\n", "gone": "x", "binary": "\0\1", "latin": os.fsdecode(b"\xe9\n")})
    copy = workspace_at("copy")
    shutil.copytree(folder.root, copy.root, dirs_exist_ok=True)
    old = folder.take().tree
    edits = {"text": File("100755", b"b\n"), "binary": File("100644", b"\0\2"), "latin": File("100644", b"\xe8\n")}
    new = folder.checkpoints.edit(old, edits | {"gone": None, "link": File("120000", b"text")})
    assert folder.take().tree == old

    patch = folder.state / "patch"
    patch.write_text(folder.checkpoints.diff(old, new), encoding="utf-8", errors="surrogateescape")
    copy.git("apply", str(patch))
    assert copy.take().tree == new
    assert "5 files changed" in folder.checkpoints.diff(old, new, stat=True)


def test_a_long_diff_is_cut_between_files(folder):
    old = folder.take().tree
    folder.write({"a": "short\n", "b": "long\n" * 100_000})
    patch = folder.checkpoints.diff(old, folder.take().tree, limit_bytes=1000)
    assert patch.endswith("+short\n[cut: the rest is past 1000 bytes]\n")


def test_apply_swaps_files_and_folders_and_can_be_repeated(folder):
    folder.write({"x": "file", "y/deep/inner": "", "private": "1"})
    (folder.root / "private").chmod(0o600)
    (folder.root / "y/empty").mkdir()
    old = folder.take().tree
    file = File("100644", b"2")
    new = folder.checkpoints.edit(old, {"x/inner": file, "x": None, "y": file, "y/deep/inner": None, "private": file})
    for _ in range(2):
        assert folder.checkpoints.apply(old, new) == []
        assert folder.take().tree == new
    assert (folder.root / "private").stat().st_mode & 0o777 == 0o600


def test_apply_leaves_what_the_owner_changed_meanwhile(folder):
    folder.write({"edited": "1", "deleted": "1", "plain": "1"})
    old = folder.take().tree
    file = File("100644", b"2")
    new = folder.checkpoints.edit(old, {"edited": file, "deleted": None, "plain": file, "added": file})
    mine = dict.fromkeys(["added", "deleted", "edited"], "mine")
    folder.write(mine)
    assert folder.checkpoints.apply(old, new) == list(mine)
    assert folder.contents() == mine | {"plain": "2"}


def test_apply_never_goes_through_a_symlink(folder, tmp_path):
    folder.write({"dir/a": "1", "dir/b": "1"})
    old = folder.take().tree
    new = folder.checkpoints.edit(old, {"dir/a": File("100644", b"2"), "dir/b": None})
    outside = (folder.root / "dir").rename(tmp_path / "outside")
    (folder.root / "dir").symlink_to(outside)
    assert folder.checkpoints.apply(old, new) == ["dir/a"]
    assert [(outside / name).read_text() for name in "ab"] == ["1", "1"]


def test_the_content_digest_is_blind_to_whitespace_and_skipped_paths(folder):
    folder.write({"a": "x = 1\n", "b": "y"})
    start = folder.take().tree

    def content_digest(files):
        folder.write(files)
        return folder.checkpoints.content_digest(start, folder.take().tree, lambda path: path == "NOTES")

    unchanged = content_digest({})
    assert content_digest({"a": "x=1\r\n\n", "NOTES": "thinking"}) == unchanged
    changed = content_digest({"a": "x = 2"})
    assert content_digest({"a": " x=2 ", "b": "y\n"}) == changed != unchanged
    assert content_digest({"__init__.py": ""}) not in (changed, unchanged)
