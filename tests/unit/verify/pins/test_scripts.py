import json
from hashlib import sha256

import msgspec
import pytest

from goalkeeper.verify.pins.enforce import overlay
from goalkeeper.verify.pins.model import Pins
from goalkeeper.verify.pins.scripts import missing_scripts, pin_scripts
from goalkeeper.workspace.checkpoints import File
from goalkeeper.workspace.git.objects import SYMLINK


def manifest(version="1", **scripts):
    return json.dumps({"version": version, "scripts": {"release": "node x.js", "test": "jest", **scripts}})


FILES = {
    "release.sh": '#!/bin/sh\n. "$(dirname "$0")/tools/lib.sh"\ngrep green status.txt\npytest\n',
    "tools/lib.sh": "true\n",
    "tools/ship": '#!/bin/bash\ncd "$(dirname "$0")/.."\n./release.sh\nsource "$HERE/lib.sh"\n./tools/ship\n',
    "tools/release.py": "import json, shop\nopen('status.txt')\n",
    "tools/upload.py": "import subprocess\nfrom helper import x\nsubprocess.run(['sh', 'tools/lib.sh'], cwd='a/b')\n",
    "tools/helper.py": "x = 1\n",
    "tools/busy.sh": 'case $1 in\n a/b) n=$((4/2));;\n c/*|d/e) x=(f/g);;\nesac\n"$HOME/x"\n$TOOL\ncommand -v a/b\n',
    "x.js": "require('./y'); require('./data.json')\n",
    "y.js": "",
    "data.json": "{}",
    "bin": File(SYMLINK, b"tools"),
    "Makefile": "include rules.mk\nother:\n\t./release.sh\n",
    "rules.mk": "ship:\n\tsh tools/lib.sh\n\t$(MAKE) ship\n",
    "justfile": "ship:\n  true\n",
    "package.json": manifest(),
    "status.txt": "red\n",
    "shop/__init__.py": "",
    "tests/test_shop.py": "def test_it(): pass\n",
    "conftest.py": "",
}
RELEASE = {"release.sh", "tools/lib.sh"}


@pytest.fixture
def tree(project):
    return project(FILES, protect=[]).edited


@pytest.fixture
def undo(tree):
    def undo(command, edits):
        start = tree({})
        pins = msgspec.json.decode(msgspec.json.encode(pin_scripts(start, command)), type=Pins)
        stored = {sha256(content).hexdigest(): content for content in start.read(pins.files).values()}.__getitem__
        found = overlay(pins, tree(edits), stored)
        assert overlay(pins, tree(edits | found), stored) == {}
        return found

    return undo


@pytest.mark.parametrize(
    ("command", "pinned"),
    [
        ("./release.sh", RELEASE),
        ("A=1 timeout 5 bash -e release.sh | tee log", RELEASE),
        ("sudo ./release.sh", RELEASE),
        ("sh < release.sh", RELEASE),
        ("sh -c 'cd tools && ./lib.sh'", {"tools/lib.sh"}),
        ('test "$(tools/ship)" = ok', {"tools/ship", *RELEASE}),
        ("bin/lib.sh", {"bin", "tools/lib.sh"}),
        ("sh tools/busy.sh", {"tools/busy.sh"}),
        ("python tools/release.py", {"tools/release.py"}),
        ("uv run tools/release.py", {"tools/release.py"}),
        ("python -m tools.release", {"tools/release.py"}),
        ("python tools/upload.py", {"tools/upload.py", "tools/helper.py", "tools/lib.sh"}),
        ("node x.js", {"x.js", "y.js"}),
        ("make ship", {"Makefile", "rules.mk", "tools/lib.sh"}),
        ("npm run release", {"package.json", "x.js", "y.js"}),
        ("just ship", {"justfile"}),
        ("test -f flag && grep green status.txt; cat release.sh < data.json", set()),
        ("python -m pytest tests; /usr/bin/true; ~/bin/x; curl a/b", set()),
    ],
)
def test_what_a_command_executes_is_pinned_and_nothing_else(tree, command, pinned):
    assert set(pin_scripts(tree({}), command).files) == pinned
    assert missing_scripts(tree({}), command) == []


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("./later.sh", "later.sh"),
        ("cd tools && python later.py", "tools/later.py"),
        ("python -m tools.later", "tools/later.py"),
        ("make -C shop", "shop/Makefile"),
        ("sh outer.sh", "inner.sh"),
    ],
)
def test_a_script_that_is_not_there_is_reported(tree, command, missing):
    assert missing_scripts(tree({"outer.sh": "./inner.sh"}), command) == [missing]


@pytest.mark.parametrize("change", ["true\necho more\n", None, File("100755", b"true\n"), File(SYMLINK, b"ship")])
def test_any_change_to_a_script_is_put_back(undo, change):
    assert undo("./release.sh", {"tools/lib.sh": change}) == {"tools/lib.sh": File("100644", b"true\n")}


@pytest.mark.parametrize(
    ("command", "added"),
    [
        ("make ship", "GNUmakefile"),
        ("npm run release", ".npmrc"),
        ("python tools/release.py", "tools/json.py"),
        ("python -m tools.release", "tools/__init__.py"),
        ("python -m tools.release", "tools/release/__init__.py"),
        ("python -m twine upload", "twine.py"),
    ],
)
def test_an_addition_that_would_take_over_is_removed(undo, command, added):
    assert undo(command, {added: "mine"}) == {added: None}


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("npm run release", "release"),
        ("npm run release", "prerelease"),
        ("npm run later", "later"),
        ("npm publish", "prepack"),
    ],
)
def test_package_scripts_are_put_back_and_the_rest_of_the_file_is_kept(undo, command, script):
    edits = undo(command, {"package.json": manifest("2", **{script: "mine"})})
    assert json.loads(edits["package.json"].content) == json.loads(manifest("2"))


def test_ordinary_work_is_not_tampering(undo):
    work = dict.fromkeys(["status.txt", "conftest.py", "tests/conftest.py", "tests/test_shop.py", "tools/new.py"], "x")
    work |= {"shop/__init__.py": "x", "package.json": manifest("2", test="vitest")}
    assert undo("./release.sh; make ship; npm run release; python -m tools.release", work) == {}
