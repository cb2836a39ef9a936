"""Harbor's task folders, as of its schema 1.4. One that needs a container is refused, with the reason."""

import hashlib
import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.sandbox.hidden_sources import walk

_STOCK_IMAGE = re.compile(r"(--platform=\S+ )?(docker\.io/)?(library/)?(ubuntu|debian|alpine|python)(:[\w.-]+)?(@\S+)?")
_NEEDS_ROOT = re.compile(r"^[^#\n]*?(?<![\w./-])(apt-get|apt|apk|yum|dnf|sudo|docker|systemctl)\s", re.MULTILINE)
_CANARY = re.compile(r"\A(\s*(<!--.*canary.*-->|#.*canary.*)[ \t]*(\n|\Z))+", re.IGNORECASE)
_PARTS = ("task.toml", "instruction.md", "environment", "tests", "solution")
_LITTER = frozenset({"__pycache__", ".pytest_cache", ".DS_Store"})
_INERT = ("LABEL", "MAINTAINER", "EXPOSE", "CMD")
_CONTAINER_KEYS = {
    "environment": ("gpus", "gpu_types", "tpu", "mcp_servers", "skills_dir", "healthcheck"),
    "verifier": ("environment", "collect"),
}


class Section(msgspec.Struct):
    timeout_sec: float = 600
    env: dict[str, str] = {}
    docker_image: str | None = None
    workdir: str | None = None
    os: str = "linux"
    network_mode: str = "public"
    allow_internet: bool = True
    environment_mode: str = "shared"

    @property
    def is_online(self) -> bool:
        return self.network_mode == "public" and self.allow_internet


class Harbor(NamedTuple):
    instruction: str
    workdir: str
    copies: list[tuple[Path, str]]  # each with its place in the working folder; a folder's contents go there
    env: dict[str, str]
    verifier: Section
    solution: Section


class _NeedsContainer(Exception):
    pass


def find(path: Path) -> list[Path]:
    """Give the task in this folder, or the tasks in its folders. Raises BadInput if any cannot be read."""
    files = [*path.glob("task.toml")] or sorted(path.glob("*/task.toml"))
    if not files:
        hint = "Name a Harbor task's folder, or the folder above several. A path starts from the plan's folder."
        raise BadInput("bad_task", f"There is no task.toml in {path}, or in a folder of it.", hint)
    folders, refusals = [file.parent.resolve() for file in files], dict[Path, BadInput]()
    for folder in folders:
        try:
            read(folder)
        except BadInput as error:
            refusals[folder] = error
    if not refusals:
        return folders
    first = next(iter(refusals.values()))
    if len(folders) == 1:
        raise first
    usable = [os.path.join(path.name, folder.name) for folder in folders if folder not in refusals]
    hint = f"List the others under `path`: {json.dumps(usable, ensure_ascii=False)}" if usable else first.hint
    raise BadInput(first.code, f"{len(refusals)} of the {len(folders)} tasks cannot be used. {first.message}", hint)


def digest_of(folder: Path) -> str:
    """Hash the task's own parts. A report or a repository beside them must not make it another task."""
    digest = hashlib.sha256()
    entries = (entry for part in _PARTS for entry in walk(folder / part, _LITTER))
    for file in sorted(filter(Path.is_file, entries)):
        digest.update(os.fsencode(file.relative_to(folder)) + b"\0" + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def read(folder: Path) -> Harbor:
    try:
        return _read(folder, tomllib.loads(_text(folder / "task.toml")))
    except _NeedsContainer as reason:
        message = f"The Harbor task {folder} needs a container: {reason}."
        raise BadInput("needs_container", message, "Leave it out of the plan.") from None
    except (OSError, ValueError) as error:
        hint = "A task has task.toml, instruction.md and tests/test.sh."
        raise BadInput("bad_task", f"The Harbor task {folder} cannot be read: {error}.", hint) from None


def _read(folder: Path, config: dict[str, Any]) -> Harbor:
    environment, agent, verifier, solution = (
        msgspec.convert(config.get(name, {}), Section, strict=False)  # Harbor takes "600" for 600
        for name in ("environment", "agent", "verifier", "solution")
    )
    if reason := next(_objections(folder, config, environment, agent, verifier), None):
        raise _NeedsContainer(reason)
    context = folder / "environment"
    if (context / "Dockerfile").exists():
        workdir, copies, env = _follow_dockerfile(context)
    else:
        workdir, env = environment.workdir or "/app", {}
        copies = [(context, workdir)] if context.is_dir() else []
    workdir = os.path.normpath(environment.workdir or workdir)
    if workdir == "/" or not os.path.isabs(workdir):
        raise _NeedsContainer("it has no working folder of its own")
    for _, target in copies:
        if not PurePosixPath(target).is_relative_to(workdir):
            raise _NeedsContainer(f"it puts files in {target}, outside its working folder {workdir}")
    _text(folder / "tests/test.sh")
    instruction = _CANARY.sub("", _text(folder / "instruction.md")).strip()
    places = [(source, os.path.relpath(target, workdir)) for source, target in copies]
    return Harbor(instruction, workdir, places, env | environment.env, verifier, solution)


def _objections(
    folder: Path, config: dict[str, Any], environment: Section, agent: Section, verifier: Section
) -> Iterator[str]:
    if config.get("steps"):
        yield "it has several steps"
    for table, keys in _CONTAINER_KEYS.items():
        yield from (f"it sets {table}.{key}" for key in keys if config.get(table, {}).get(key))
    if environment.os.lower() != "linux":
        yield f"it is for {environment.os}"
    if environment.docker_image and not _STOCK_IMAGE.fullmatch(environment.docker_image):
        yield f"it runs in the image {environment.docker_image}"
    if not (environment.is_online and agent.is_online):
        yield "it cuts the agent off from the network, through which the model is reached here"
    if verifier.environment_mode != "shared" or (folder / "tests/Dockerfile").exists():
        yield "its verifier has an image of its own"
    yield from (f"it has services in {file.name}" for file in folder.glob("environment/*compose.y*ml"))
    for script in (*folder.glob("tests/*.sh"), *folder.glob("solution/*.sh")):
        if found := _NEEDS_ROOT.search(_text(script)):
            yield f"{script.relative_to(folder)} runs {found[1]}"


def _follow_dockerfile(context: Path) -> tuple[str, list[tuple[Path, str]], dict[str, str]]:
    workdir, copies, env = "/", list[tuple[Path, str]](), dict[str, str]()
    lines = [line for line in _text(context / "Dockerfile").splitlines() if not line.lstrip().startswith("#")]
    for line in filter(str.strip, re.sub(r"\\[ \t]*\n", " ", "\n".join(lines)).splitlines()):
        word, rest = (*line.split(None, 1), "")[:2]
        word, rest = word.upper(), rest.strip()
        if word == "WORKDIR":
            workdir = os.path.normpath(os.path.join(workdir, rest.strip('"')))
        elif word == "ENV" and "=" in rest.split(" ")[0]:
            env |= {key: value for key, _, value in (pair.partition("=") for pair in shlex.split(rest))}
        elif word == "COPY" and not rest.startswith(("--", "<<")):
            copies += _copies(context, json.loads(rest) if rest.startswith("[") else rest.split(), workdir)
        elif word not in _INERT and not (word == "FROM" and _STOCK_IMAGE.fullmatch(rest)):
            raise _NeedsContainer(f"its Dockerfile has `{' '.join(line.split())[:80]}`")
    return workdir, copies, env


def _copies(context: Path, words: list[str], workdir: str) -> Iterator[tuple[Path, str]]:
    *patterns, target = words
    place = os.path.normpath(os.path.join(workdir, target))
    for pattern in (os.path.normpath(pattern.lstrip("/")) for pattern in patterns):
        sources = [context] if pattern == "." else sorted(context.glob(pattern))
        if not sources or ".." in PurePosixPath(pattern).parts:
            raise ValueError(f"its Dockerfile copies {pattern}, which is not in environment/")
        for source in sources:
            into_folder = source.is_file() and (target.endswith("/") or place == workdir)
            yield source, os.path.join(place, source.name) if into_folder else place


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig")
