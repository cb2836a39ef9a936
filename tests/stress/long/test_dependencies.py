"""An agent adds a dependency from a local index, the checks see it, and the owner's environment is not written."""

import json
import zipfile

import pytest

from support.owner import say, todo
from support.tools import system_tool

pytestmark = pytest.mark.parametrize("agents", [0, 1], ids=["in-place", "worktree"])

PYPROJECT = """\
[project]
name = "app"
version = "1"
dependencies = []

[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
# It makes an editable install without anything to download.
BACKEND = """\
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    needs = "Requires-Dist: leftpad\\n" * ("leftpad" in open("pyproject.toml").read())
    with zipfile.ZipFile(f"{folder}/app-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("app.pth", os.path.abspath("src"))
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n" + needs)
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return "app-1-py3-none-any.whl"
"""
USE_IT = "echo 'from leftpad import WIDTH' > src/app.py"
HAS_IT = "-c 'import app; assert app.WIDTH == 4'"


@pytest.fixture
def index(owner):
    (folder := owner.folder / "index").mkdir()
    with zipfile.ZipFile(folder / "leftpad-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("leftpad.py", "WIDTH = 4\n")
        wheel.writestr("leftpad-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: leftpad\nVersion: 1\n")
        wheel.writestr("leftpad-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("leftpad-1.dist-info/RECORD", "")
    return folder


def adds_it(owner, add, check, folder, wall, agents):
    """The second todo changes something else, so its checks need what the first installed."""
    look = f"find {folder} -name __pycache__ -prune -o ! -type d -printf '%p %s %T@\\n' | sort"
    turns = (f"{add} && {say('complete')}", f"touch more; {say('complete')}")
    todos = [todo("add"), todo("more", after=["add"])]
    owner.start(*turns, check=[{"id": "c", "run": check}], todo=todos, wall=wall, agents=agents, budget={"turns": 2})
    before = owner.shell(look)

    done = owner("run", "--json")

    assert json.loads(done.stdout)["assurance"] == "verified"
    assert owner.shell(look) == before
    return done.stderr


def test_uv(owner, index, wall, agents):
    owner.env |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(index), "UV_PYTHON_DOWNLOADS": "never"}
    owner.write({"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "src/app.py": "", ".gitignore": ".venv\n"})
    owner.shell("uv sync -q")
    owner.commit()

    told = adds_it(owner, f"uv add leftpad && uv sync && {USE_IT}", f"uv run python {HAS_IT}", ".venv", wall, agents)

    assert "To sync: uv sync" in told
    where = owner.shell(""".venv/bin/python -c 'import importlib.util as u; print(u.find_spec("app").origin)'""")
    assert where == f"{owner.repo}/src/app.py\n"


def test_a_goal_that_only_lacked_a_dependency_is_verified(owner, index, wall, agents):
    owner.env |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(index), "UV_PYTHON_DOWNLOADS": "never"}
    owner.write({"pyproject.toml": PYPROJECT, "backend.py": BACKEND, ".gitignore": ".venv\n"})
    owner.shell(f"mkdir src; {USE_IT}; uv sync -q")
    owner.commit()

    adds_it(owner, "uv add leftpad", f".venv/bin/python {HAS_IT}", ".venv", wall, agents)


def test_pip_in_an_activated_environment(owner, index, wall, agents):
    owner.commit({"src/app.py": "", "requirements.txt": "", ".gitignore": ".venv\n"})
    owner.shell("python -m venv .venv")
    next(owner.repo.glob(".venv/lib/*/site-packages")).joinpath("app.pth").write_text(f"{owner.repo / 'src'}\n")
    owner.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index), "VIRTUAL_ENV": f"{owner.repo}/.venv"}
    owner.env["PATH"] = f"{owner.repo}/.venv/bin:{owner.env['PATH']}"
    add = f"echo leftpad > requirements.txt; pip install -r requirements.txt && {USE_IT}"

    assert "To sync: pip install -r" in adds_it(owner, add, f"python {HAS_IT}", ".venv", wall, agents)


def test_npm(owner, index, wall, agents):
    system_tool("npm")
    for name in ("old", "leftpad"):
        manifest = json.dumps({"name": name, "version": "1.0.0"})
        pack = f"echo '{manifest}' > package/package.json; echo 'exports.width = 4' > package/index.js"
        owner.shell(f"cd {index}; mkdir -p package; {pack}; tar czf {name}.tgz package")
    owner.env |= {"npm_config_offline": "true", "npm_config_audit": "false", "npm_config_update_notifier": "false"}
    owner.write({"package.json": '{"name": "app"}', "app.js": "", ".gitignore": "node_modules\n"})
    owner.shell("npm install ../index/old.tgz")
    owner.commit()
    add = """npm install ../index/leftpad.tgz && echo 'module.exports = require("leftpad")' > app.js"""
    check = """node -e 'require("old"); process.exit(require("./app").width === 4 ? 0 : 1)'"""

    assert "To sync: npm install" in adds_it(owner, add, check, "node_modules", wall, agents)


def test_go(owner, index, wall, agents):
    system_tool("go")
    (versions := index / "example.com/leftpad/@v").mkdir(parents=True)
    files = {"list": "v1.0.0\n", "v1.0.0.mod": "module example.com/leftpad\n", "v1.0.0.info": '{"Version": "v1.0.0"}'}
    for name, text in files.items():
        (versions / name).write_text(text)
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as module:
        module.writestr("example.com/leftpad@v1.0.0/go.mod", files["v1.0.0.mod"])
        module.writestr("example.com/leftpad@v1.0.0/pad.go", "package leftpad\n\nconst Width = 4\n")
    owner.env |= {"GOPROXY": index.as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw", "INDEX": str(index)}
    owner.commit({"go.mod": "module app\n\ngo 1.18\n", "app.go": "package main\n\nfunc main() { panic(0) }\n"})
    source = r'package main\n\nimport "example.com/leftpad"\n\nfunc main() { print(leftpad.Width) }\n'

    adds_it(owner, f"go get example.com/leftpad && printf '{source}' > app.go", "go run .", index, wall, agents)


def test_cargo(owner, index, wall, agents, toolchain_env):
    system_tool("cargo")
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    (crate := index / "leftpad").joinpath("src").mkdir(parents=True)
    (crate / "Cargo.toml").write_text(package.format("leftpad"))
    (crate / "src/lib.rs").write_text("pub const WIDTH: i32 = 4;\n")
    (crate / ".cargo-checksum.json").write_text('{"files": {}}')
    registry = f'[source.crates-io]\nreplace-with = "local"\n\n[source.local]\ndirectory = "{index}"\n'
    owner.env |= toolchain_env | {"CARGO_NET_OFFLINE": "true"}
    owner.write({"Cargo.toml": package.format("app"), ".cargo/config.toml": registry, ".gitignore": "target\n"})
    owner.write({"src/main.rs": "fn main() { panic!() }\n"})
    owner.shell("cargo build -q")
    owner.commit()
    add = "cargo add leftpad@1 && echo 'fn main() { assert_eq!(leftpad::WIDTH, 4) }' > src/main.rs && cargo build"

    adds_it(owner, add, "cargo run -q", "target", wall, agents)
