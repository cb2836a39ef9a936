"""Each parser, and what must hold for any bytes. What it accepts goes on to the kernel, which has to store it."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.goalfile.reader import read_goal_file
from goalkeeper.goalfile.writer import goal_file
from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Assignment
from goalkeeper.hosts.drive import readable
from goalkeeper.kernel.acceptance.report import Report
from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.drift.state import Reading
from goalkeeper.kernel.roles.opinion import Review
from goalkeeper.kernel.spec import TodoSpec
from goalkeeper.kernel.turns.settlement import RecordResult
from goalkeeper.kernel.turns.state import Meter
from goalkeeper.runner.results import parsing
from goalkeeper.sandbox.capture import Capture
from goalkeeper.store import codec
from goalkeeper.verify.reports.collector import CargoOutput
from goalkeeper.verify.reports.journals import Journals
from goalkeeper.verify.reports.junit import read_junit
from goalkeeper.verify.reports.probes.journal import seal
from goalkeeper.verify.reports.results import TreePaths, combine
from goalkeeper.verify.reports.tap import read_tap
from stress.simulation.goals import pinned
from support.kernel import NOW, Keeper, start_command, turn_commands

TREE = TreePaths(Path("/tree"), Path("/tree"))
ON_DISK = b"on disk:\n"  # what follows it in a host's input goes into the file that the host also writes
HOSTS_FILES = {
    "codex": ".codex/sessions/2099/01/01/rollout-1-session.jsonl",
    "claude": ".claude/projects/p/session.jsonl",
    "gemini": ".gemini/tmp/p/chats/session-1-session.jsonl",
}


def require_storable(*values):
    for value in values:
        assert codec.decode(codec.encode(value).encode(), type(value)) == value


def require_a_sound_goal(keeper):
    assert keeper.decision.reason
    require_storable(*keeper.events, keeper.goal)


def in_pieces(data):
    """The first is whole as far as an XML declaration goes, as a file's first chunk always is."""
    first, size = data.find(b">") + 2, 1 + len(data) % 23
    return [data[:first], *(data[start : start + size] for start in range(first, len(data), size))]


def goal(data, folder):
    """It is refused as bad input. Or it starts, and is the same goal when it is written out and read again."""
    (file := folder / "goal.toml").write_bytes(data)
    try:
        spec = read_goal_file(file)
    except BadInput:
        return False
    file.write_text(goal_file(spec, 1), encoding="utf-8")
    assert read_goal_file(file) == spec

    keeper, checks = Keeper(), {check.id: pinned(check, "start") for check in spec.checks}
    keeper.goal, keeper.events = None, []
    keeper.do(replace(start_command(), spec=spec, checks=checks))
    if keeper.decision.decision == "run" and spec.host.name:
        with suppress(Refused):
            keeper.begin()
    keeper.do(KeepTime())
    require_a_sound_goal(keeper)
    return True


def result(data, folder):
    """It is malformed, or a turn settles with it."""
    spoken = parsing.written_result(folder / "none", data.decode(errors="replace"), reader=True) or b""
    text = spoken.decode(errors="replace")
    is_opinion = False
    for shape in (Review, Reading):
        with suppress(parsing.Malformed):
            require_storable(parsing.decoded(text, shape, cut=False))
            is_opinion = True
    try:
        parsed = parsing.parse(text, cut=False)
    except parsing.Malformed:
        return is_opinion
    keeper, turn = Keeper(todos=(TodoSpec("a", "A"), TodoSpec("b", "B"))), turn_commands("token", "tree")
    keeper.begin()
    for command in (turn[0], RecordResult("token", parsed), *turn[2:]):
        keeper.do(command)
    require_a_sound_goal(keeper)
    return True


def stream(name, data, folder):
    """However it arrives in pieces, the charge is the same and never negative, and the attempt can be ended."""
    printed, _, written = data.partition(ON_DISK)
    file = folder / HOSTS_FILES.get(name, "usage.jsonl")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(written)
    env = {"HOME": str(folder), "GOALKEEPER_HOME": str(folder)}
    assignment = Assignment("g", "goal", 1, 1, "work", "", folder, folder, "", NOW, env, "off", session="session")
    host, endings = registry.load(name), []
    for chunks in ([printed], in_pieces(printed)):
        follower = host.follow(assignment, log := Capture())
        for chunk in chunks:
            follower.feed(chunk)
        follower.poll()
        hopeless, ending = follower.hopeless(), follower.finish((0, 1, 173)[len(data) % 3], "")
        endings.append((ending.progress, ending.answer, ending.failure and ending.failure.kind))
    assert endings[0] == endings[1]
    readable(host, log.text())

    seen = ending.progress
    assert all(min(*each.counts, each.usd) >= 0 for each in (seen.usage, *(spend.usage for spend in seen.spends)))
    meter = Meter(seen.session, seen.usage, 1, seen.context, seen.window, seen.compactions, seen.spends)
    keeper, turn = Keeper(), turn_commands("token", "tree", failure=hopeless or ending.failure)
    keeper.begin()
    for command in (replace(turn[0], meter=meter), *turn[1:]):
        keeper.do(command)
    require_a_sound_goal(keeper)
    return bool(seen.usage.tokens)


def report(read, data, folder):
    """However it arrives in pieces, it names the same tests."""
    whole, pieced = (combine(filter(None, read(chunks)), TREE) for chunks in ([data], in_pieces(data)))
    if any(each and each.finished for each in (whole, pieced)):  # how much of a broken file is read may differ
        assert whole == pieced
    return _is_storable_report(whole)


def journal(data, folder):
    """Its lines are sealed as a probe would seal them. Without the seal they count for nothing."""
    numbered = [b"%b\t%d" % (line, number) for number, line in enumerate(data.split(b"\n")[:-1])]
    (folder / "sealed").write_bytes(b"".join(b"%b\t%b\n" % (line, seal(line, b"key")) for line in numbered))
    (folder / "forged").write_bytes(b"".join(b"%b\t%b\n" % (line, seal(line, b"guess")) for line in numbered) + data)

    def read(name):
        channel = SimpleNamespace(
            journals={name: ("pytest", b"key")}, planted={"planted"}, swallowed=set(), is_intact=True
        )
        return combine(Journals(folder, channel, TREE).runs(), TREE)

    assert read("forged") == Report("pytest", {}, finished=False, exhaustive=False)
    return _is_storable_report(read("sealed"))


def _is_storable_report(found):
    if found:
        require_storable(found)
        assert not any("\n" in name or "\0" in name for name in found.tests)
    return bool(found and found.tests)


def _cargo(chunks):
    output = CargoOutput(TREE)
    for chunk in chunks:
        output.feed(chunk)
    return output.runs()


# Each takes bytes and a folder, and tells whether the parser made something of them.
TARGETS = {
    "goal": goal,
    "result": result,
    **{name: partial(stream, name) for name in registry.NAMES},
    "junit": partial(report, lambda chunks: [read_junit(chunks, TREE)]),
    "tap": partial(report, lambda chunks: read_tap(chunks, TREE)),
    "cargo": partial(report, _cargo),
    "journal": journal,
}
