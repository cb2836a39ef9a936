"""Pins for what a probe, an action or a readback executes from the project, since that runs outside the wall."""

import re
from collections.abc import Iterable, Sequence
from posixpath import dirname, join

from goalkeeper.shell import ShellCommand, commands_in, locate
from goalkeeper.verify.pins import makefile, packages, tools
from goalkeeper.verify.pins.formats import parse
from goalkeeper.verify.pins.globs import exactly, select
from goalkeeper.verify.pins.invocation import Invocation, invocation
from goalkeeper.verify.pins.layout import JAVASCRIPT, NOT_FOREIGN
from goalkeeper.verify.pins.model import Pin, Pins, Setting, Tree, contents_of
from goalkeeper.verify.syntax import references
from goalkeeper.workspace.disk import parents
from goalkeeper.workspace.git.objects import SYMLINK

_SUFFIXES = (".py", ".rb", ".pl", ".php", ".lua", ".R", *JAVASCRIPT)  # of scripts that are not shell
_PREFIXES = ("sudo", "command", "setsid")
_ELSEWHERE = re.compile(r"[/~]|\$\{?HOME\b")
# Arithmetic, arrays and the patterns of a `case`, where a word with a slash is not a program.
_NOT_COMMANDS = re.compile(r"\$?\(\([^()]*\)\)|(?<==)\([^()]*\)|(?:(?<=;;)|(?<=\sin))\s+[^()\n;]+\)")
_ON_PACK, _ON_INSTALL = ("pack", "prepare"), ("install", "prepare")
_LIFECYCLE = {"publish": ("prepublishOnly", *_ON_PACK), "pack": _ON_PACK, "install": _ON_INSTALL, "ci": _ON_INSTALL}
_MAX_FOLLOWED = 100
_MAX_LINKS = 8
_MAX_READ_BYTES = 1_000_000


def pin_scripts(tree: Tree, command: str) -> Pins:
    """Pin the scripts that the command runs, and neither the data that it reads nor the project's tests."""
    found, entries = _Scripts(tree, command), tree.entries()
    # An absent path is held as a file. A folder of that name takes over nothing.
    absent = [rule for path in sorted(found.held - entries.keys()) for rule in (exactly(path), f"!{exactly(path)}/")]
    patterns = (*found.patterns, *NOT_FOREIGN, *absent)
    whole = found.held.intersection(entries) | select(patterns, entries)
    mixed = (*dict.fromkeys(exactly(setting.file.removeprefix("/")) for setting in found.settings),)
    files = {}
    for path, content in contents_of(tree, whole | select(mixed, entries)).items():
        settings_only = path not in whole and entries[path].mode != SYMLINK and parse(path, content) is not None
        files[path] = Pin.of(entries[path], content, "checker", settings_only=settings_only)
    return Pins(files, {"checker": patterns}, mixed, tuple(dict.fromkeys(found.settings)))


def missing_scripts(tree: Tree, command: str) -> list[str]:
    """The scripts that the command runs by a relative path and the tree lacks, as paths from its root."""
    return sorted(_Scripts(tree, command).missing)


class _Scripts:
    """Follows a command into the tree. `home` is always the folder of the script that is being read."""

    def __init__(self, tree: Tree, command: str) -> None:
        self.held: set[str] = set()  # must stay as they are, present or absent
        self.patterns: list[str] = []  # of more such files
        self.settings: list[Setting] = []
        self.missing: set[str] = set()
        self._tree = tree
        self._files = tree.entries()
        self._followed: set[tuple[str, str]] = set()
        self._shell(command, "", "")

    def _shell(self, text: str, folder: str, home: str) -> None:
        for step in commands_in(_NOT_COMMANDS.sub("\n", text) if "\n" in text else text, folder):
            words = step.words[1:] if step.words[0] in _PREFIXES and "-v" not in step.words[1:2] else step.words
            if call := invocation(words) or (invocation([*words, step.stdin]) if words and step.stdin else None):
                self._step(step, call, home)

    def _step(self, step: ShellCommand, call: Invocation, home: str) -> None:
        if call.kind == "shell":
            self._shell(call.name, step.folder, home)
        elif call.kind == "inline":
            self._program(call.name, step.folder, step.folder, step.folder)
        elif call.kind == "module":
            self._module(call.name, step.folder)
        elif call.kind == "script" or "/" in call.name or call.name.endswith((".sh", *_SUFFIXES)):
            self._script(call.name, step.folder, home)
        elif call.name in ("make", "gmake"):
            self._make(call.arguments, step.folder)
        elif call.name in packages.MANAGERS:
            self._package_scripts(call, step.folder)
        elif runner := tools.TASK_RUNNERS.get(call.name):
            self.patterns += runner.files
            self.settings += runner.settings

    def _script(self, word: str, folder: str, home: str) -> None:
        path = locate(folder, word)
        if _ELSEWHERE.match(word) or _ELSEWHERE.match(path) or not path:
            return
        # A script often moves to its own folder or the root, in ways too varied to follow.
        places = {path, locate(home, path), locate(home, word), locate("", word)} if home else {path}
        present = self._hold(places) or self._hold(f"{path}{end}" for end in (".js", "/index.js", "/__main__.py"))
        if not present and not re.search(r"[$*?{]", word + path):
            self.missing.add(path)
        for script in present:
            self._follow(script, folder, dirname(script))

    def _module(self, name: str, folder: str) -> None:
        stem = name.replace(".", "/")
        paths = [*(f"{package}/__init__.py" for package in parents(f"{stem}/")), f"{stem}.py", f"{stem}/__main__.py"]
        top = f"{stem.partition('/')[0]}/"
        roots = [root for root in (folder, join(folder, "src")) if self._has_folder(join(root, top))]
        present = self._hold(join(root, path) for root in {folder, *roots} for path in paths)
        if roots and not any(path.endswith((f"{stem}.py", "/__main__.py")) for path in present):
            self.missing.add(join(roots[0], f"{stem}.py"))
        for script in present:
            self._follow(script, folder, roots[0] if roots else folder)

    def _make(self, arguments: Sequence[str], folder: str) -> None:
        folder, candidates, wanted = makefile.call_of(arguments, folder)
        used = next((found for path in candidates if (found := self._hold([path]))), [])
        if not used and not _ELSEWHERE.match(candidates[-1]):
            self.missing.add(candidates[-1])
        for path in used:  # grows as includes are found
            included = (locate(folder, name) for name in makefile.includes(self._text(path)) if not name.endswith(".d"))
            used += [path for path in self._hold(included) if path not in used]
        text = "\n".join(map(self._text, used))
        for targets in [[target] for target in wanted] or [[]]:
            recipe = makefile.as_script(makefile.recipe_lines(text, targets))
            if self._is_new(recipe, folder):
                self._shell(recipe, folder, "")

    def _package_scripts(self, call: Invocation, folder: str) -> None:
        run = packages.call_of(call, folder, self._files)
        if not run.manifests and "run" in call.arguments:
            self.missing.add(join(folder, "package.json"))
        names = [*run.scripts, *(name for verb in run.scripts for name in _LIFECYCLE.get(verb, ()))]
        # Held even when absent, since the agent could otherwise write them.
        stages = [hook + name for name in names for hook in ("pre", "", "post")]
        for path in dict.fromkeys([*run.manifests, join(folder, "package.json")]):
            self._hold(join(dirname(path), name) for name in (".npmrc", ".yarnrc"))  # these can name the shell
            self.settings += [Setting(f"/{path}", ("scripts", stage)) for stage in stages]
            for script in packages.scripts(path, self._text(path), stages):
                if self._is_new(text := f"{script.text} {run.arguments}", script.folder):
                    self._shell(text, script.folder, "")

    def _follow(self, path: str, folder: str, import_root: str) -> None:
        if not self._is_new(path, folder) or "\0" in (text := self._text(path)):
            return
        if path.endswith(_SUFFIXES) or re.match(r"#!(?!.*sh\b)", text):
            self._program(text, folder, dirname(path), import_root)
        else:
            self._shell(text, folder, dirname(path))

    def _program(self, text: str, folder: str, home: str, import_root: str) -> None:
        """Follow a Python or JavaScript script into what it plainly starts, and what it imports from its own folder."""
        for command in references.started_commands(text):
            self._shell(command, folder, home)
        siblings = (name for name in references.javascript_imports(text) if dirname(name) == ".")
        beside = [locate(home, name + end) for name in siblings for end in ("", *JAVASCRIPT)]
        for name in references.python_imports(text):
            stem = join(home if name.startswith(".") else import_root, name.strip(".").replace(".", "/"))
            if dirname(stem) in (home, import_root) and not self._has_folder(f"{stem}/"):
                beside += [f"{stem}.py", f"{stem}/__init__.py"]  # a new one would shadow an installed module
        for path in self._hold(path for path in beside if not path.endswith(".json")):
            self._follow(path, folder, import_root)

    def _hold(self, paths: Iterable[str]) -> list[str]:
        """Hold the paths, and every link on the way to them. Returns the files that they lead to."""
        targets = [self._through_links(path) for path in sorted(paths)]
        self.held.update(path for path in targets if path and not path.startswith(("/", "../")) and path.isprintable())
        present = [path for path in targets if path in self._files]
        self.held.update(present)
        return present

    def _through_links(self, path: str) -> str:
        for _ in range(_MAX_LINKS):
            links = [part for part in (path, *parents(path)) if part in self._files]
            if not links or self._files[link := links[0]].mode != SYMLINK:
                break
            self.held.add(link)
            path = locate(dirname(link), self._text(link) + path.removeprefix(link))
        return path

    def _is_new(self, script: str, folder: str) -> bool:
        """Note a script as followed, and say whether it was new.

        Scripts and recipes may call each other in a circle.
        """
        if (script, folder) in self._followed or len(self._followed) >= _MAX_FOLLOWED:
            return False
        self._followed.add((script, folder))
        return True

    def _has_folder(self, prefix: str) -> bool:
        return any(path.startswith(prefix) for path in self._files)

    def _text(self, path: str) -> str:
        content = self._tree.read([path])[path] if path in self._files else b""
        return content[:_MAX_READ_BYTES].decode("utf-8-sig", "surrogateescape")
