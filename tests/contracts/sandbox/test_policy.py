import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import goalkeeper
from goalkeeper.sandbox.caches import Caches
from goalkeeper.sandbox.credentials import credentials, split_secrets, without_credentials
from goalkeeper.sandbox.git_dirs import git_paths
from goalkeeper.sandbox.places import own_code
from goalkeeper.sandbox.registries import Registries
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
        (tmp_path / "home").mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), **variables}
        caches = Caches(tmp_path / "caches", workspace, env, ())
        wall = make_wall(writable=(workspace, *caches.writable()), network=False)
        result = sh(script, wall, cwd=workspace, env=caches.environment())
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


def test_a_module_that_the_owner_has_downloaded_is_used_and_cannot_be_changed(with_fresh_home, tmp_path):
    system_tool("go")
    versions = write(
        tmp_path / "modules/cache/download/private.example/m/@v", {"v1.0.0.mod": "module private.example/m\n"}
    )
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("private.example/m@v1.0.0/m.go", "package m\n")
    write(tmp_path / "home", {".config/go/env": f"GOMODCACHE={tmp_path}/modules\nGOPROXY=off\nGOFLAGS=-mod=mod\n"})
    work = write(tmp_path / "work", {"go.mod": "module w\nrequire private.example/m v1.0.0\n"})
    poison = '! echo >> "$GOMODCACHE"/cache/download/private.example/m/@v/v1.0.0.mod'
    with_fresh_home(work, f"go list private.example/m && {poison}", GONOSUMDB="*", GOFLAGS="-mod=mod -modcacherw")
    assert sorted(os.listdir(versions)) == ["v1.0.0.mod", "v1.0.0.zip"]


def test_a_cache_is_the_projects_own_unless_the_owner_shares_theirs(tmp_path):
    write(tmp_path, {".cargo/config.toml": "settings"})
    env = {"HOME": str(tmp_path), "UV_CACHE_DIR": f"{tmp_path}/for-uv", "NPM_CONFIG_CACHE": f"{tmp_path}/for-npm"}
    moved = Caches(tmp_path / "own", tmp_path.parent / "work", env, [tmp_path / "for-uv"]).environment()
    assert (moved["UV_CACHE_DIR"], moved["npm_config_cache"]) == (env["UV_CACHE_DIR"], f"{tmp_path}/own/npm")
    assert "NPM_CONFIG_CACHE" not in moved
    assert Path(moved["CARGO_HOME"], "config.toml").read_text() == "settings"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            ".config/pip/pip.conf",
            "[global]\n# index-url = https://old.example\nextra-index-url =\n  https://a.example/x",
        ),
        (".npmrc", "@acme:registry=https://a.example/\ninit-license=https://other.example"),
        (".yarnrc.yml", 'npmRegistryServer: "https://a.example"'),
        (".cargo/config.toml", '[source.mirror]\nregistry = "sparse+https://a.example/index/"'),
        (".config/go/env", "GOPROXY=https://ann:secret@a.example,direct"),
        (".m2/settings.xml", "<mirror><url>https://a.example/maven</url></mirror>"),
    ],
)
def test_a_mirror_is_found_in_each_tools_settings(tmp_path, monkeypatch, name, text):
    monkeypatch.setattr("goalkeeper.sandbox.registries._OF_THE_MACHINE", ())
    assert Registries({"HOME": str(write(tmp_path, {name: text}))}).addresses() == ["a.example"]


def test_variables_are_withheld_by_their_names():
    secret = [
        "AWS_SECRET_ACCESS_KEY",
        "NPM_TOKEN",
        "PGPASSWORD",
        "MYSQL_PWD",
        "stripe_api_key",
        "SSH_AUTH_SOCK",
        "GH_TOKEN",
    ]
    plain = [
        "PWD",
        "PATH",
        "OLDPWD",
        "GIT_AUTHOR_NAME",
        "GIT_CONFIG_KEY_0",
        "TOKENIZERS_PARALLELISM",
        "MAX_TOKENS",
        "KEYBOARD",
    ]
    env = dict.fromkeys([*secret, *plain, "GOALKEEPER_TOKEN"], "x")
    assert [list(part) for part in split_secrets(env, ())] == [plain, secret]
    assert [set(part) for part in split_secrets(env, ["*"])] == [{*plain, *secret} - {"GH_TOKEN"}, {"GH_TOKEN"}]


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
