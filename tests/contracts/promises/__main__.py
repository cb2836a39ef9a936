"""`make promises`, before a release: record sample stores of a format that has none yet."""

import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import apsw

from goalkeeper.store.connection import MIGRATIONS
from stress.simulation.run import outcome_of, simulate

HERE = Path(__file__).parent
SEEDS = 150


def telling_seeds():
    """A few whose runs have, between them, every type of event that any has."""
    types = {seed: {name for kind, name in outcome_of(seed)[2] if kind == "event"} for seed in range(SEEDS)}
    wanted = set().union(*types.values())
    while wanted:
        yield (best := max(types, key=lambda seed: len(types[seed] & wanted)))
        wanted -= types[best]


def record_stores():
    archive = HERE / f"format-{len(list(MIGRATIONS.glob('*.sql')))}.tar.xz"
    if archive.exists():
        return
    seeds = list(telling_seeds())
    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive, "w:xz") as packed:
        for seed in seeds:
            copy = Path(folder, f"{seed}.db")
            simulate(seed, copy_to=copy)
            with closing(apsw.Connection(str(copy))) as connection:
                connection.execute("UPDATE projects SET root = ?; VACUUM", [b"/project"])
                connection.pragma("journal_mode", "wal")
            packed.add(copy, copy.name, filter=lambda entry: entry.replace(uname="", gname="", mtime=0, deep=False))


record_stores()
