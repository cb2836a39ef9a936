"""Which `package.json` scripts a package manager's command runs."""

import glob
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from posixpath import dirname, join

import msgspec

from goalkeeper.kernel.base import Value
from goalkeeper.shell import locate
from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.pins.invocation import Invocation, operands, option
from goalkeeper.verify.pins.model import Setting
from goalkeeper.workspace.disk import parents

_SEVERAL_SCRIPTS = ("npm-run-all", "run-s", "run-p")
_EVERY_PACKAGE = ("turbo", "lerna")
MANAGERS = ("npm", "yarn", "pnpm", "bun", *_SEVERAL_SCRIPTS, *_EVERY_PACKAGE)

_FOLDER_OPTIONS = ("--prefix", "--cwd", "--dir", "-C")
_WORKSPACE_OPTIONS = ("--workspace", "-w", "--filter", "-F", "workspace")
_WORKSPACE_FLAGS = ("--workspaces", "-ws", "--recursive", "-r", "workspaces")
_VERBS = {"run", "run-script", "workspace", "workspaces", "foreach"}
_NOT_WRITTEN_YET = "no test specified"  # what `npm init` leaves


class ScriptCall(Value, frozen=True):
    manifests: list[str]
    scripts: list[str]  # names, which may hold wildcards
    arguments: str  # passed on to the script


class Script(Value, frozen=True):
    text: str
    folder: str
    settings: list[Setting]


class _Manifest(Value, frozen=True):
    scripts: dict[str, object] = {}


def call_of(call: Invocation, folder: str, paths: Collection[str]) -> ScriptCall:
    words = [word for word in operands(call.arguments, *_FOLDER_OPTIONS, *_WORKSPACE_OPTIONS) if word not in _VERBS]
    names = ["test" if word == "t" else word for word in words]
    count = len(names) if call.name in _SEVERAL_SCRIPTS + _EVERY_PACKAGE else 1
    if call.name in _EVERY_PACKAGE or option([*call.arguments, "."], *_WORKSPACE_OPTIONS, *_WORKSPACE_FLAGS):
        manifests = sorted(select(["package.json", "!node_modules/"], paths))
    else:
        nearest = join(locate(folder, option(call.arguments, *_FOLDER_OPTIONS) or ""), "package.json")
        upward = [join(parent, "package.json") for parent in (*parents(nearest), "")]
        manifests = [path for path in upward if path in paths][:1]
    return ScriptCall(manifests, names[:count], " ".join(words[count:]))


def scripts(path: str, text: str, names: Sequence[str]) -> list[Script]:
    """The named scripts with their hooks. One that does not exist yet is the agent's to write, and is not pinned."""
    try:
        declared = msgspec.json.decode(text, type=_Manifest).scripts
    except (ValueError, RecursionError):
        return []
    found = []
    for name, body in declared.items():
        if any(fnmatchcase(name, wanted) for wanted in names) and _NOT_WRITTEN_YET not in str(body):
            stages = (f"pre{name}", name, f"post{name}")
            settings = [Setting(f"/{path}", ("scripts", glob.escape(stage))) for stage in stages]
            found += [Script(str(declared[stage]), dirname(path), settings) for stage in stages if stage in declared]
    return found
