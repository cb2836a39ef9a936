"""Following a check's command through scripts, Makefiles and package scripts, to find what it depends on."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename, dirname, join

from goalkeeper.shell import ShellCommand, commands_in, locate
from goalkeeper.verify.pins import checkers, makefile, packages, tools
from goalkeeper.verify.pins.globs import exactly
from goalkeeper.verify.pins.invocation import Invocation, invocation, operands, option
from goalkeeper.verify.pins.layout import looks_like_tests
from goalkeeper.verify.pins.model import Setting, Tree
from goalkeeper.workspace.disk import folders_of
from goalkeeper.workspace.git.objects import SYMLINK

_BOOKKEEPING = re.compile(
    r"echo|printf|exit|return|true|false|:|set|export|local|trap|popd|rm|mkdir|touch|sleep|tee|tail|head|for|case"
)
_UTILITY = re.compile(
    r"test|\[\[?|[ef]?grep|rg|cat|wc|sort|uniq|cut|tr|sed|awk|jq|find|ls|cp|mv|chmod|git|curl|read|shift|command|which"
    r"|dirname|pwd|mktemp|date|sha\d+sum|md5sum|pip3?|uv|cc|c\+\+|gcc|g\+\+|clang"
)
_COMPARISON = re.compile(r"diff|cmp")
_CONFIGURATION_OPTIONS = ("-c", "--config", "--config-file", "--rcfile")
_MAX_FOLLOWED = 100  # scripts and recipes, which may call each other in a circle


@dataclass
class Dependencies:
    """What a command was found to depend on."""

    runs_tests: bool = False  # also true when there is no telling
    names_missing_tests: bool = False
    tests: list[str] = field(default_factory=list)  # patterns of what a runner is pointed at
    test_scripts: list[str] = field(default_factory=list)  # patterns of tests that are run as scripts
    checkers: list[str] = field(default_factory=list)  # patterns
    settings: list[Setting] = field(default_factory=list)
    tool_modules: list[str] = field(default_factory=list)  # run by `python -m`, so a file could shadow them
    folders: set[str] = field(default_factory=set)  # where Python would look for such a file


def trace(tree: Tree, command: str) -> Dependencies:
    tracer = _Tracer(tree)
    tracer.follow(command, "", decides=True)
    return tracer.needs


class _Tracer:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.files = tree.entries()
        self.needs = Dependencies()
        self.texts: dict[str, str] = {}
        self.followed: set[tuple[str, str]] = set()
        self.mentions: Counter[str] = Counter()
        self.ran_a_program = False
        self.script_folders = [""]  # a script often moves to its own folder or the root, in ways too varied to follow

    def follow(self, text: str, folder: str, *, decides: bool) -> None:
        """Note what some shell text depends on. With `decides`, its exit code is the check's verdict."""
        if (text, folder) in self.followed or len(self.followed) >= _MAX_FOLLOWED:
            return
        self.followed.add((text, folder))
        found = commands_in(text, folder)
        for step in found:
            self.mentions.update(locate(step.folder, word) for word in (*step.words, step.stdin, step.stdout))
        import_path = [entry for value in re.findall(r"PYTHONPATH=(\S+)", text) for entry in value.split(":")]
        self.needs.folders.update(locate(folder, entry.strip("'\"")) for entry in import_path)
        last = next((step for step in reversed(found) if not _BOOKKEEPING.fullmatch(step.words[0])), None)
        for step in found:
            if call := invocation(step.words):
                self._step(step, call, decides=decides and step is last)

    def _step(self, step: ShellCommand, call: Invocation, *, decides: bool) -> None:
        self.needs.folders.add(step.folder)
        self.ran_a_program |= not any(kind.fullmatch(call.name) for kind in (_BOOKKEEPING, _UTILITY, _COMPARISON))
        if call.kind == "shell":
            self.follow(call.name, step.folder, decides=decides and not step.captured)
        elif call.kind == "inline":
            self.needs.runs_tests |= "test" in call.name
        elif call.name in tools.TEST_RUNNERS or call.name in tools.LINTERS or call.name in tools.TASK_RUNNERS:
            self._tool(step, call)
        elif call.kind != "program" or "/" in call.name:
            self._script(step, call, decides=decides)
        elif call.name in ("make", "gmake"):
            self._make(step, call.arguments, decides=decides)
        elif call.name in packages.MANAGERS:
            self._package_scripts(step, call, decides=decides)
        elif _COMPARISON.fullmatch(call.name):
            self._comparison(step, operands(call.arguments))
        elif _UTILITY.fullmatch(call.name):
            if (call.name == "cat" and step.captured) or option(call.arguments, "-f", "-c"):
                self._pin(checkers.named_as_expected(self._existing(step, call.arguments)))
        elif not _BOOKKEEPING.fullmatch(call.name):
            self.needs.runs_tests = True

    def _tool(self, step: ShellCommand, call: Invocation) -> None:
        configuration = tools.LINTERS.get(call.name) or tools.TASK_RUNNERS.get(call.name) or tools.Configuration()
        self.needs.checkers += configuration.files
        self.needs.settings += configuration.settings
        named = self._existing(step, [option(call.arguments, *_CONFIGURATION_OPTIONS) or ""])
        self._pin([path for path in named if basename(path) not in tools.MIXED_FILES])
        if call.kind == "module":
            self.needs.tool_modules.append(call.name)
        if call.name in tools.LINTERS:
            return
        self.needs.runs_tests = True
        if call.name in tools.TEST_RUNNERS:
            self._named_tests(step, call)
        elif call.arguments[:1] == ("run",):  # `pdm run` and `hatch run` take a command as well as a task
            self.follow(" ".join(call.arguments[1:]), step.folder, decides=False)

    def _named_tests(self, step: ShellCommand, call: Invocation) -> None:
        words = operands(
            call.arguments, "-k", "-m", "-t", "-p", "-run", "--ignore", "--deselect", "--junitxml", "--cov"
        )
        if call.name == "unittest":
            words = [word if word.endswith(".py") else _module_file(word) for word in words]
        if call.name == "cargo test":
            target = option(call.arguments, "--test")
            words = [f"tests/{target}"] if target else []
        for word in words:
            path = locate(step.folder, word.partition("::")[0].removesuffix("..."))
            if path in self.files or path in self._folders:
                # Other runners, and doctests, are pointed at the source.
                takes_tests = call.name in ("pytest", "unittest") and "--doctest-modules" not in call.arguments
                if takes_tests and checkers.is_named_as_checker(path):
                    self.needs.tests.append(exactly(path))
            elif looks_like_tests(path) and not re.search(r"[*?$]", word):
                # Some runners take part of a path as a filter.
                self.needs.names_missing_tests |= not any(word.removeprefix("./") in file for file in self.files)

    def _script(self, step: ShellCommand, call: Invocation, *, decides: bool) -> None:
        stem = call.name.replace(".", "/")
        spellings = [f"{root}{stem}{end}" for root in ("", "src/") for end in ("/__main__.py", ".py")]
        found = self._existing(step, spellings if call.kind == "module" else [call.name, f"{call.name}.js"])
        self.needs.runs_tests |= "test" in call.arguments
        if not found:
            self.needs.names_missing_tests |= call.kind == "script" and looks_like_tests(call.name)
            self.needs.runs_tests |= not step.captured
            return
        path = found[0]
        target = locate(dirname(path), self._text(path)) if self.files[path].mode == SYMLINK else path
        text = self._text(target)
        if not checkers.is_checker(path, text, captured=step.captured, decides=decides, modules=self._modules):
            self._pin([path for path in self._existing(step, [step.stdin]) if checkers.is_data(path)])
            return
        self._pin_script(path, target, by_module=call.kind == "module")
        if checkers.is_shell(target, text):
            self.script_folders.append(dirname(target))
            self.follow(text, step.folder, decides=False)
            self.script_folders.pop()
        else:
            self.needs.runs_tests = True
            quoted = re.findall(r"""['"]([\w./-]+)['"]""", text)
            self._pin(checkers.named_as_expected(self._existing(step, quoted)))

    def _pin_script(self, path: str, target: str, *, by_module: bool) -> None:
        if re.match(r"test_.*\.py$|.*\.(test|spec)\.", basename(path)):
            self.needs.test_scripts.append(exactly(path))
            return
        self._pin([path, target, *filter(None, [checkers.checker_folder(path)])])
        if by_module:
            self._pin([path.removesuffix(".py")])  # a package of the same name would outrank the module

    def _make(self, step: ShellCommand, arguments: Sequence[str], *, decides: bool) -> None:
        folder, candidates, targets = makefile.call_of(arguments, step.folder)
        path = next((path for path in candidates if path in self.files), None)
        if path is None:
            self.needs.runs_tests = True
            return
        included = [locate(folder, name) for name in makefile.includes(self._text(path))]
        included = [path for path in included if path in self.files and not path.endswith((".d", ".env"))]
        self._pin([*candidates[: candidates.index(path) + 1], *included])
        lines = makefile.recipe_lines("\n".join(map(self._text, [path, *included])), targets)
        self.needs.runs_tests |= lines is None or any("test" in target for target in targets)
        self.follow(makefile.as_script(lines), folder, decides=decides)

    def _package_scripts(self, step: ShellCommand, call: Invocation, *, decides: bool) -> None:
        run = packages.call_of(call, step.folder, self.files)
        self._load(run.manifests)
        self.needs.checkers += (".npmrc", ".yarnrc")
        self.needs.runs_tests |= any("test" in name for name in run.scripts)
        found = [script for path in run.manifests for script in packages.scripts(path, self._text(path), run.scripts)]
        for script in found:
            self.needs.settings += script.settings
            self.follow(f"{script.text} {run.arguments}", script.folder, decides=decides)
        if not found and call.name != "npm":  # the others fall back on a program of that name
            self.follow(" ".join(call.arguments), step.folder, decides=False)

    def _comparison(self, step: ShellCommand, words: Sequence[str]) -> None:
        """Pin the expected side of a `diff`: by its name, or as the one data file that some output must match."""
        paths = [locate(step.folder, word) for word in words if "$" not in word]
        present = [path for path in paths if path in self.files or path in self._folders]
        untouched = [path for path in present if self.mentions[path] == 1 and self.ran_a_program]
        lone_data = untouched if len(untouched) == 1 and checkers.is_data(untouched[0]) else []
        self._pin(checkers.named_as_expected([*present, *self._existing(step, words)]) or lone_data)
        # A loop over cases compares files that only it can name.
        self.needs.runs_tests |= any(re.search(r"\$(?!\{output)", word) for word in words)

    def _pin(self, paths: Sequence[str]) -> None:
        self.needs.checkers += map(exactly, paths)

    def _existing(self, step: ShellCommand, words: Sequence[str]) -> list[str]:
        places = ([locate(folder, word) for folder in (step.folder, *self.script_folders[::-1])] for word in words)
        return [path for options in places if (path := next(filter(self.files.__contains__, options), None))]

    def _text(self, path: str) -> str:
        self._load([path])
        return self.texts.get(path, "")

    def _load(self, paths: Sequence[str]) -> None:
        if unread := [path for path in paths if path in self.files and path not in self.texts]:
            for path, content in self.tree.read(unread).items():
                self.texts[path] = content[:1_000_000].decode("utf-8-sig", "surrogateescape")

    @cached_property
    def _folders(self) -> set[str]:
        return folders_of(self.files)

    @cached_property
    def _modules(self) -> set[str]:
        return {part for path in self.files if path.endswith(".py") for part in path.removesuffix(".py").split("/")}


def _module_file(dotted: str) -> str:
    """The file in a unittest name: `tests.test_a.Case.test_b` gives `tests/test_a.py`."""
    parts = dotted.split(".")
    module = next((index for index, part in enumerate(parts) if part.startswith("test_")), None)
    return join(*parts) if module is None else f"{join(*parts[: module + 1])}.py"
