"""Whether a command would wait for changes and never end, itself or through the scripts that it calls."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from posixpath import basename

from goalkeeper.shell import commands_in, locate
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.verify.pins import makefile, packages
from goalkeeper.verify.pins.invocation import Invocation, invocation

MAX_DEPTH = 8  # of scripts that call scripts
MAX_FOLLOWED = 500
# These watch unless they are given this flag.
ONCE = {
    **dict.fromkeys(("react-scripts", "craco", "react-app-rewired"), "--watchAll=false"),
    "ng": "--watch=false",
    "karma": "--single-run",
}
STOP_IN_CI = {"vitest", "react-scripts", "craco", "react-app-rewired"}
_ALWAYS = {"nodemon", "chokidar", "watchexec", "onchange", "npm-watch", "tsc-watch", "ptw", "pytest-watch", "entr"}
_FLAG = re.compile(r"--(watch|watchAll|watch-all|looponfail|continuous)(=true)?|--watch-path=.*")


def is_watch_flag(program: str, word: str) -> bool:
    """To Jest, `-w` is the number of workers."""
    if program == "playwright":
        return word in ("--ui", "--debug")  # each waits for a person
    return bool(_FLAG.fullmatch(word)) or (word == "-w" and program in ("vitest", "mocha", "ava", "tap", "tsc"))


def watchers(command: str, folder: Folder) -> set[str]:
    """Give what would make the command watch: a program that does so unasked, or the flag that asks for it."""
    texts, found = [(command, folder.name)], set[str]()
    for text, start in islice(texts, MAX_FOLLOWED):  # grows as scripts are found
        for step in commands_in(text, start):
            if call := invocation(step.words):
                found.update(_watching(call, step.words))
                texts += [each for each in _called(call, step.folder, folder) if each not in texts]
    return found - STOP_IN_CI if command.startswith("CI=true ") else found


def _watching(call: Invocation, words: Sequence[str]) -> Iterator[str]:
    program, verb = basename(call.name).partition(" ")[0], call.arguments[:1]
    if program in packages.MANAGERS:  # its flags are judged where they arrive
        return
    yield from (word for word in words if is_watch_flag(program, word))
    told_to_stop = {"--run", "--no-watch", "--watch=false", *ONCE.values()}.intersection(words)
    starts_tests = "run" not in call.arguments if program == "vitest" else verb in (("test",), ("start",))
    if program in _ALWAYS or verb == ("watch",) or call.name == "watch":
        yield "--watch"
    elif program in ("vitest", *ONCE) and starts_tests and not told_to_stop:
        yield program


def _called(call: Invocation, at: str, folder: Folder) -> Iterator[tuple[str, str]]:
    """Give the shell texts that a call runs in its turn, each with its folder."""
    root = Folder(folder.root, folder.root)
    if call.kind == "shell":
        yield call.name, at
    elif call.name == "concurrently":
        yield from ((re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", word), at) for word in call.arguments)
    elif call.name == "make":
        at, candidates, targets = makefile.call_of(call.arguments, at)
        yield from ((line, at) for line in makefile.recipe_lines("\n".join(map(root.text, candidates)), targets) or ())
    elif call.name in packages.MANAGERS:
        nearby = (folder.path.glob("*/" * depth + "package.json") for depth in range(3))
        manifests = [path.relative_to(folder.root).as_posix() for paths in nearby for path in paths]
        run = packages.call_of(call, at, manifests)
        passed_on = " ".join(word for word in call.arguments if word.startswith("--") and word != "--")
        scripts = [script for path in run.manifests for script in packages.scripts(path, root.text(path), run.scripts)]
        yield from ((f"{script.text} {passed_on}", script.folder) for script in scripts)
        if not scripts:  # the manager runs a program of that name
            yield " ".join(call.arguments[call.arguments[:1] == ("run",) :]), at
    elif call.name.endswith(".sh"):
        yield root.text(locate(at, call.name)), at
