"""What keeps the commands fast, and what the benchmarks rest on. The timings themselves are `make bench`."""

import json
import sys
from contextlib import closing, suppress
from types import SimpleNamespace

import platformdirs
import pytest

from goalkeeper.kernel.turns.events import AttemptStarted
from goalkeeper.runner.prompts import briefs
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.workspace import lock
from support.owner import BIN, todo
from support.tools import REPOSITORY


def imports_of(owner, *words):
    done = owner("-X", "importtime", BIN / "goalkeeper", *words, "--json", program=(sys.executable,))
    return json.loads(done.stdout), {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_custom_runners_commands_load_neither_hosts_nor_http_nor_what_runs_checks(owner):
    del owner.env["GOALKEEPER_HOME"]
    owner.start(check=[], todo=[todo("a"), todo("b")])

    claim, claiming = imports_of(owner, "todo", "claim", "--agent-id", "a1")
    owner.write({"work.txt": "done"})
    delivery, updating = imports_of(owner, "todo", "update", "--lease", claim["lease"], "--outcome", "complete")

    assert delivery["slots"] == 1
    assert "goalkeeper.runner.recovery" in claiming & updating
    libraries = {"psutil", "ssl", "inspect", "pathspec", "platformdirs"}
    ours = {"goalkeeper.hosts.registry", "goalkeeper.verify.command", "goalkeeper.verify.pinning"}
    assert (libraries | ours) & (claiming | updating) == set()


def test_should_run_loads_no_rule_for_writing_and_no_idle_part_of_a_library(owner):
    owner.start(check=[])

    advice, asking = imports_of(owner, "quota", "should-run")

    assert advice["decision"] == "run"
    assert {"goalkeeper.kernel.decide", "platform", "gettext", "locale"} & asking == set()


def test_a_module_that_was_left_out_is_whole_for_whoever_imports_it_later(owner):
    script = (
        "from goalkeeper.cli import lean_imports; lean_imports.load(('uuid', 'msgspec', 'argparse'))\n"
        "import gettext, platform, typing_extensions\n"
        "print(platform.python_version_tuple()[0], gettext.pgettext('menu', 'Open'), typing_extensions.__name__)"
    )

    assert owner("-c", script, program=(sys.executable,)).stdout == "3 Open typing_extensions\n"


def test_only_a_holder_that_finished_spares_the_next_its_search_for_leftovers(tmp_path):
    def take(error=None):
        with suppress(KeyboardInterrupt), lock.exclusive(tmp_path / "lock", "a test") as was_given_back:
            if error:
                raise error
        return was_given_back

    assert [take(), take(), take(KeyboardInterrupt), take(), take()] == [False, True, True, False, True]


@pytest.mark.parametrize("xdg", ["", "/elsewhere"])
def test_the_state_folder_is_where_platformdirs_says(monkeypatch, tmp_path, xdg):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", xdg)

    assert Home.from_environment({}).path == platformdirs.user_state_path("goalkeeper", appauthor=False).resolve()


@pytest.fixture
def long_lived(owner, monkeypatch):
    """A store whose goal has had ten turns of the benchmarks' long history."""
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    from long_history import lengthen

    owner.start(check=[])
    with closing(open_store(Home(owner.state))) as store:
        [ref] = store.rows.open_goals()
        lengthen(store, ref, 2_000)
        yield store, ref


def test_the_benchmarks_long_history_is_a_valid_one(owner, long_lived):
    store, ref = long_lived

    assert store.rows.head(ref).seq >= 2_000
    owner("store", "check")
    assert owner.json("quota", "should-run")["decision"] == "run"
    assert owner.json("status")["spent"]["turns"] == 10


def test_a_reviewers_brief_reads_only_the_last_turns(long_lived, monkeypatch):
    store, ref = long_lived
    monkeypatch.setattr(briefs, "TURNS_READ", 3)
    lane = SimpleNamespace(store=store, goal=store.goal(ref), journal=SimpleNamespace(ref=ref))

    assert [event.turn for event in briefs._latest_events(lane, AttemptStarted)] == [8, 9, 10]
