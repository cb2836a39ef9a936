"""A program or a store from any release works with this one."""

import tarfile
import tomllib
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from contracts.promises.surface import broken, surface
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from goalkeeper.views.records import history_of

HERE = Path(__file__).parent


def test_no_released_name_has_gone():
    assert list(broken(tomllib.loads((HERE / "promises.toml").read_text()), surface())) == []


def test_names_may_be_added_but_not_removed():
    promised = {"commands": {"run": "-a -b", "status": ""}}

    assert not list(broken(promised, {"commands": {"run": ["-c", "-b", "-a"], "status": [], "new": []}}))
    assert list(broken(promised, {"commands": {"run": ["-a"]}})) == ["commands: run -b", "commands: status"]


def samples():
    for archive in sorted(HERE.glob("format-*.tar.xz")):
        with tarfile.open(archive) as packed:
            yield from (pytest.param(archive, name, id=f"{archive.name}/{name}") for name in packed.getnames())


@pytest.mark.parametrize(("archive", "name"), list(samples()))
def test_a_released_store_opens_whole(archive, name, tmp_path):
    home = Home(tmp_path)
    with tarfile.open(archive) as packed:
        home.database.write_bytes(packed.extractfile(name).read())
    with closing(apsw.Connection(str(home.database))) as raw:
        events = dict(raw.execute("SELECT goal, count(*) FROM events GROUP BY goal"))

    with closing(open_store(home)) as store:
        assert audit(store).events == sum(events.values()) > 0
        assert {goal: len(list(history_of(store, GoalRef("p", goal), 0))) for goal in events} == events
