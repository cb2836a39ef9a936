"""Turns through one server on PostgreSQL, beside the first release. `make bench-server` has the longer run."""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator

from speed.bench import FIRST_RELEASE, REPOSITORY, Bench, Row

CLIENTS = 64
GOALS_EACH = 3
TARGET = 5
# Each commit's own `server_load` sets up its own store. Their clients make the same requests.
_LOAD = f"""
import json, os, sys
from contextlib import closing
from functools import partial
from pathlib import Path
from server_load import Client, Postgres, server, together

with closing(Postgres(durable=True)) as postgres:
    env = {{**os.environ, "GOALKEEPER_STORE": postgres.new_database()}}
    clients = [Client(env, Path(sys.argv[1], f"client-{{n}}"), {GOALS_EACH}) for n in range({CLIENTS})]
    with server(env) as address:
        for client in clients:
            client.connect(address)
        print(json.dumps(together([[partial(each.take_a_turn, ref) for ref in each.refs] for each in clients])))
"""


def turns_through_a_server(bench: Bench) -> Iterator[Row]:
    rates, measured = [], []
    for source in (REPOSITORY, bench.first_release()):
        each = bench.another()
        env = {"PYTHONPATH": os.pathsep.join(str(source / part) for part in ("src", "benchmarks"))}
        env["TMPDIR"] = tempfile.gettempdir()  # PostgreSQL may run as another user
        rate, times = each.run(sys.executable, "-c", _LOAD, str(each.folder), env=env).json()
        rates.append(rate)
        measured.append(f"{rate:.1f} a second (p99 {statistics.quantiles(times, n=100)[-1]:.1f} s)")
    what = f"Turns through one server beside {FIRST_RELEASE}, {CLIENTS} clients"
    yield Row(what, " against ".join(measured), rates[0] / rates[1], "× as many", at_least=TARGET)
