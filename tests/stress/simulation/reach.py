"""Which of the kernel's commands and events the runs reached, so that they cannot pass by doing nothing."""

from goalkeeper.kernel.evolve import EVENT_TYPES
from goalkeeper.team.server import COMMANDS


def missed(reached, heading):
    known = EVENT_TYPES if heading == "event" else COMMANDS
    return sorted(name for name in known if not reached[heading, name])


def report(reached):
    lines = []
    for heading in ("command", "crash before commit", "crash after commit", "event"):
        counts = {name: count for (kind, name), count in reached.items() if kind == heading}
        left = missed(reached, heading)
        share = f"{len(counts)} of {len(counts) + len(left)} types, {sum(counts.values()):,} times"
        lines.append(f"{heading}: {share}" + f"; never {', '.join(left)}" * bool(left))
    for heading in ("command", "event", "fault", "refusal", "stated"):
        counts = sorted((name, count) for (kind, name), count in reached.items() if kind == heading)
        lines.append(f"\n{heading}: " + ", ".join(f"{name} {count:,}" for name, count in counts))
    return "\n".join(lines)
