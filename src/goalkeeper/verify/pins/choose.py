"""Choosing what to pin when a check is declared."""

import re
from collections.abc import Sequence
from posixpath import basename, join

from msgspec.structs import replace

from goalkeeper.verify.pins import layout, scripts, tools
from goalkeeper.verify.pins.checkers import is_shell
from goalkeeper.verify.pins.formats import parse
from goalkeeper.verify.pins.globs import exactly, select, validated
from goalkeeper.verify.pins.model import Pin, Pins, Role, Tree, contents_of, pins_for
from goalkeeper.verify.pins.trace import Dependencies, trace
from goalkeeper.workspace.git.objects import SYMLINK

_MANIFESTS = ("setup.py", *tools.MIXED_FILES)


def choose(
    tree: Tree,
    *,
    command: str,
    protect: Sequence[str] | None,
    scope: Sequence[str],
    writes_tests: bool,
    setup: str | None = None,
) -> Pins:
    """`protect=None` pins by convention, and so does a list of only `!exemptions`. An empty list pins nothing."""
    if protect is not None and not protect:
        return Pins()
    paths = tree.entries()
    patterns = [validated(pattern) for pattern in protect or ()]
    exemptions = [pattern for pattern in patterns if pattern.startswith("!")]
    needs = trace(tree, command)
    if setup:
        _add_setup(needs, tree, setup)
    run_directly = [*needs.tests, *needs.test_scripts]
    conventions = (*layout.patterns_for_tests(paths), *run_directly)
    usual_tests = (select(conventions, paths) - layout.lookalikes(tree)) | select(run_directly, paths)
    listed = select(patterns, paths)

    if patterns != exemptions:
        rules = _rules(tree, needs, [layout.GO_TESTS, *needs.test_scripts, *patterns], exemptions)
        tests = listed | select(needs.test_scripts, paths)
    elif needs.runs_tests:
        rules, tests = _rules(tree, needs, [*conventions, *exemptions], exemptions), usual_tests
    else:
        rules, tests = _rules(tree, needs, [], exemptions), set()
    named = _listed_in_scope(rules, scope).intersection(paths) - listed
    pins = _pinned(rules, tree, tests, named)
    if needs.runs_tests and patterns == exemptions:
        inline = layout.with_inline_tests(tree) - select([e.removeprefix("!") for e in exemptions], paths)
        in_part = pins_for(tree, inline - pins.files.keys() - _exact_paths(scope), settings_only=True)
        pins = replace(pins, files=in_part | pins.files)
    admitted: tuple[Role, ...] = ("test", "configuration") if writes_tests and "test" in pins.protected else ()
    freed = tuple(sorted(named.intersection(pins.free)))
    return replace(pins, freed=freed, admitted=admitted, began_without_tests=needs.names_missing_tests)


def _add_setup(needs: Dependencies, tree: Tree, setup: str) -> None:
    """Pin a setup's scripts and recipes. The lists of dependencies that it reads stay the agent's to change."""
    found = trace(tree, setup)
    run = tree.read(path for path in scripts.pin_scripts(tree, setup).files if basename(path) not in _MANIFESTS)
    own = [p for p, text in run.items() if p in setup or is_shell(p, text.decode(errors="replace"))]
    needs.checkers += [*found.checkers, *found.test_scripts, *map(exactly, own)]
    needs.settings += found.settings
    needs.tool_modules += [*found.tool_modules, *re.findall(r"-m +(venv|virtualenv|pip)\b", setup)]
    needs.folders |= found.folders


def _rules(tree: Tree, needs: Dependencies, tests: Sequence[str], exemptions: Sequence[str]) -> Pins:
    """Give the patterns and settings to protect. The test runners' own are among them whenever tests are."""
    protected: dict[Role, tuple[str, ...]] = {}
    modules, checkers, settings = needs.tool_modules, needs.checkers, needs.settings
    shadows = tools.shadows(modules, needs.folders, tree.entries()) if modules else []
    if tests:
        protected["test"] = tuple(tests)
        protected["configuration"] = (*tools.RUNNERS.files, *layout.NOT_FOREIGN, *_vite_tests(tree), *exemptions)
        checkers = [*checkers, *tools.LAUNCHERS.files]
        settings = [*settings, *tools.RUNNERS.settings]
        roots = {"", *needs.folders}
        shadows += tools.shadows(tools.START_UP_MODULES, roots, tree.entries())
        shadows += tools.shadows(tools.RUNNER_MODULES, roots | {join(root, "src") for root in roots}, tree.entries())
        shadows += tools.SHADOWS_AMONG_TESTS
    by_name = [pattern for pattern in checkers if not pattern.startswith("/")]
    by_path = [pattern for pattern in checkers if pattern.startswith("/")]
    protected["checker"] = tuple(dict.fromkeys([*by_name, *layout.NOT_FOREIGN, *by_path, *shadows, *exemptions]))
    # A `package.json` among the fixtures is only data.
    not_fixtures = [f"!{folder}" for folder in layout.FIXTURE_FOLDERS]
    mixed = (*tools.MIXED_FILES, *layout.NOT_FOREIGN, *not_fixtures, *exemptions) if settings else ()
    return Pins(protected=protected, mixed=mixed, settings=tuple(dict.fromkeys(settings)))


def _vite_tests(tree: Tree) -> list[str]:
    """A Vite configuration belongs to the product, unless Vitest's settings are in it."""
    contents = contents_of(tree, select(["vite.config.*", *layout.NOT_FOREIGN], tree.entries()))
    return sorted(exactly(path) for path, content in contents.items() if re.search(rb"\btest\s*:", content))


def _listed_in_scope(rules: Pins, scope: Sequence[str]) -> set[str]:
    """The protected files whose exact path the scope lists, which makes them the agent's to change."""
    named = _exact_paths(scope)
    return rules.roles(named).keys() | select(rules.mixed, named)


def _exact_paths(scope: Sequence[str]) -> set[str]:
    return {entry.removeprefix("./").removeprefix("/") for entry in scope}


def _pinned(rules: Pins, tree: Tree, tests: set[str], named: set[str]) -> Pins:
    """Pin the files that the rules cover. What matches and is not pinned is free, so as not to count as added."""
    entries = tree.entries()
    roles, mixed = rules.roles(entries), select(rules.mixed, entries)
    # Caches change by themselves. Being neither pinned nor free, they are left out of the snapshot.
    covered = (roles.keys() | mixed) - select(layout.CACHES, roles)
    wanted = {path for path in covered - named if path in tests or path in mixed or roles[path] != "test"}
    files = {}
    for path, content in contents_of(tree, wanted).items():
        settings_only = path in mixed and entries[path].mode != SYMLINK
        if settings_only and parse(path, content) is None:
            continue  # it has no settings to hold, and the check cannot pass until it is mended
        role = "configuration" if path in mixed else roles[path]
        files[path] = Pin.of(entries[path], content, role, settings_only=settings_only)
    return replace(rules, files=files, free=tuple(sorted((covered | named) - files.keys())))
