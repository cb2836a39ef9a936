import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import goalkeeper
from goalkeeper.sandbox.policy import credentials, git_paths, own_code, package_caches, without_credentials
from support.tools import system_tool

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ALLOW_PROTOCOL": "file",
    **{f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


def git(cwd, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=cwd, env=GIT_ENV, text=True)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def repository(path, files=None):
    write(path, files or {"src/code": ""})
    git(path, "init", "-q", "--template=")
    git(path, "add", ".")
    git(path, "commit", "-qm", "first")
    return path


@pytest.fixture
def in_repository(sh, make_wall):
    def run(workspace, script):
        writable, read_only = git_paths(workspace)
        return sh(script, make_wall(writable=(workspace, *writable), read_only=read_only), cwd=workspace, env=GIT_ENV)

    return run


@pytest.fixture
def with_fresh_home(sh, make_wall, tmp_path):
    def run(workspace, script, **variables):
        (tmp_path / "home").mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), **variables}
        result = sh(
            script, make_wall(writable=(workspace, *package_caches(env)), network=False), cwd=workspace, env=env
        )
        assert result.code == 0, result
        return result

    return run


@pytest.mark.parametrize("where", ["top", "subfolder", "worktree"])
def test_the_agent_can_commit(in_repository, tmp_path, where):
    main = repository(tmp_path / "a é\nb")
    git(main, "worktree", "add", "-q", "../linked")
    workspace = {"top": main, "subfolder": main / "src", "worktree": tmp_path / "linked"}[where]
    result = in_repository(workspace, "touch new && git add new && git commit -qm second && git gc -q")
    assert result == (0, False, "", "")
    assert git(workspace, "log", "-1", "--format=%s") == "second\n"


@pytest.mark.parametrize(
    "attempt",
    [
        "mkdir -p .git/hooks && touch .git/hooks/pre-commit",
        "git config alias.x y",
        "git config --worktree alias.x y",
        "mv .git .git2",
        "rm .git/goalkeeper.json",
        "echo >> shared.gitconfig",
        "touch .githooks/pre-commit",
        "git -C libs/one config alias.x y",
        "mkdir -p .git/modules/libs/one/hooks && touch .git/modules/libs/one/hooks/pre-commit",
        "echo >> libs/one/.git",
    ],
)
def test_what_git_runs_later_cannot_be_changed(in_repository, tmp_path, attempt):
    main = repository(tmp_path / "main", {"shared.gitconfig": "[user]\nname = a\n", ".githooks/readme": ""})
    git(main, "submodule", "add", "-q", str(repository(tmp_path / "library")), "libs/one")
    git(main, "config", "include.path", "../shared.gitconfig")
    git(main, "config", "core.hooksPath", ".githooks")
    git(main, "config", "extensions.worktreeConfig", "true")
    write(main, {".git/goalkeeper.json": "{}"})
    assert in_repository(main, attempt).code not in (0, 127)
    assert subprocess.run(["sh", "-c", attempt], cwd=main, env=GIT_ENV).returncode == 0


@pytest.mark.parametrize("file", [".git", "../main/.git/worktrees/linked/commondir", "../main/.git/config"])
def test_a_worktree_cannot_be_pointed_elsewhere(in_repository, tmp_path, file):
    git(repository(tmp_path / "main"), "worktree", "add", "-q", "../linked")
    assert "Read-only" in in_repository(tmp_path / "linked", f"echo >> {file}").err


def test_a_plain_folder_has_no_git_paths(tmp_path):
    assert git_paths(tmp_path) == ((), ())


def test_go_test_works_with_a_fresh_home(with_fresh_home, tmp_path):
    system_tool("go")
    files = {"go.mod": "module m\n", "m_test.go": 'package m\nimport "testing"\nfunc TestA(t *testing.T) {}\n'}
    assert with_fresh_home(write(tmp_path / "work", files), "go test -vet=off ./...").out.startswith("ok")


def test_cargo_test_fetches_a_dependency_with_a_fresh_home(with_fresh_home, tmp_path):
    system_tool("cargo")
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    library = repository(tmp_path / "library", {"Cargo.toml": package.format("library"), "src/lib.rs": ""})
    manifest = package.format("work") + f'[dependencies]\nlibrary = {{ git = "{library.as_uri()}" }}\n'
    work = write(tmp_path / "work", {"Cargo.toml": manifest, "src/lib.rs": "#[test]\nfn works() {}\n"})
    toolchains = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    result = with_fresh_home(work, "cargo test --lib && ! mkdir ~/.cargo/bin 2>/dev/null", RUSTUP_HOME=toolchains)
    assert "1 passed" in result.out
    assert "warning" not in result.err


def test_npm_install_works_with_a_fresh_home(with_fresh_home, tmp_path):
    system_tool("npm")
    library = json.dumps({"name": "library", "version": "1.0.0"})
    work = write(tmp_path / "work", {"package.json": "{}", "library/package.json": library})
    with_fresh_home(work, "npm pack ./library && npm install --offline --no-audit ./library-1.0.0.tgz")
    assert (work / "node_modules/library/package.json").exists()


def test_caches_follow_their_settings_and_are_made_only_for_installed_tools(tmp_path):
    write(tmp_path, {"bin/go": "", "bin/uv": "", "bin/pip": "", ".config/go/env": f"GOMODCACHE={tmp_path}/modules\n"})
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    (tmp_path / ".npm").mkdir()
    paths = {"HOME": "", "PATH": "bin", "XDG_CACHE_HOME": "xdg", "UV_CACHE_DIR": "for-uv", "GOCACHE": "for-go"}
    env = {name: str(tmp_path / path) for name, path in paths.items()} | {"PIP_CACHE_DIR": "off"}
    pip = "Library/Caches/pip" if sys.platform == "darwin" else "xdg/pip"
    found = {str(path.relative_to(tmp_path)) for path in package_caches(env)}
    assert found == {pip, "for-uv", ".npm", "for-go", "modules", "go/pkg/sumdb"}


def test_the_sign_in_of_gh_is_hidden_wherever_it_is_kept(sh, make_wall, tmp_path):
    write(tmp_path, dict.fromkeys([".config/gh/hosts.yml", "xdg/gh/hosts.yml", "own/hosts.yml", "xdg/other"], ""))
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": f"{tmp_path}/xdg", "GH_CONFIG_DIR": f"{tmp_path}/own"}
    assert sh("find . -type f", make_wall(hidden=credentials(env))).out == "./xdg/other\n"


def test_credentials_leave_the_environment_and_the_rest_stays():
    kept = {"GOALKEEPER_HOME": "x", "OPENAI_API_KEY": "x"}
    names = "GOALKEEPER_STORE GOALKEEPER_URL GOALKEEPER_TOKEN GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN"
    assert without_credentials(kept | dict.fromkeys([*names.split(), "GITHUB_ENTERPRISE_TOKEN"], "x")) == kept


@pytest.mark.parametrize(("folder", "protected"), [(".venv/lib/site-packages", True), ("src", False)])
def test_an_installed_copy_is_protected_and_a_source_checkout_is_not(tmp_path, folder, protected):
    package = shutil.copytree(Path(goalkeeper.__file__).parent, tmp_path / folder / "goalkeeper")
    code = f"from {own_code.__module__} import own_code; print(*own_code(), end='')"
    listed = subprocess.check_output([sys.executable, "-c", code], cwd=package.parent, text=True)
    assert listed == (str(package) if protected else "")
