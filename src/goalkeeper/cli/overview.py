"""What `--help` prints when no single command is named."""

from collections.abc import Iterable

from goalkeeper.cli.table import COMMANDS, DAILY, GROUPS


def overview(group: str) -> list[str]:
    if group:
        return ["Commands:", *_described(name for name in COMMANDS if name.startswith(f"{group} "))]
    return [
        "Goalkeeper runs a coding agent until your own checks say that it is done.",
        "",
        '  goalkeeper run "Make parse() read durations such as 1h30m"',
        "",
        *_described(DAILY),
        "",
        *(f"  {title + ':':<18}{', '.join(words)}" for title, words in GROUPS.items()),
        "",
        "`goalkeeper help WORD` says more. Each command has --json for scripts.",
    ]


def _described(names: Iterable[str]) -> list[str]:
    return [f"  {name:<18}{COMMANDS[name][1]}" for name in names]
