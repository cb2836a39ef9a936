"""A process's connections to one database.

psycopg's own pool connects in threads, so a short command would wait for a timeout and never learn the cause.
"""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from goalkeeper.errors import BadInput
from goalkeeper.store.postgres import failures
from goalkeeper.store.postgres.listener import ChangeListener

SIZE = 16
PATIENCE_S = 30.0  # for a free connection, a lock, or a server that is restarting
RETRY_S = 0.1
SCHEMA = "goalkeeper"

# A client that is cut off in a transaction must not keep its goal locked, nor may a commit be less than durable.
_SET_UP = f"""
SET search_path = {SCHEMA}; SET lock_timeout = '{PATIENCE_S:.0f}s'; SET idle_in_transaction_session_timeout = '20s';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""


class LabelledConnection(psycopg.Connection[tuple[Any, ...]]):
    label: str  # its name in pg_stat_activity and in the table `commits`
    commits = 0


class Pool:
    def __init__(self, url: str) -> None:
        self._address = DatabaseAddress(url)
        self.name = self._address.name
        self.store_id: str | None = None  # known once the tables have been checked
        self.listener = ChangeListener(self.connect)
        self._idle: list[LabelledConnection] = []
        self._places = threading.BoundedSemaphore(SIZE)
        self._was_reached = False

    def take(self) -> LabelledConnection:
        """Lends a connection. It may be dead, which shows at its first use."""
        if not self._places.acquire(timeout=PATIENCE_S):
            raise failures.busy(self.name, f"all {SIZE} connections of this process are in use")
        try:
            return self._idle.pop()
        except IndexError:
            pass
        try:
            return self.connect()
        except BaseException:
            self._places.release()
            raise

    def give_back(self, connection: LabelledConnection) -> None:
        if connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()
        self._places.release()

    @contextmanager
    def apart(self) -> Iterator[LabelledConnection]:
        """A connection for upkeep, which may change its settings."""
        with self.translated_errors(), self.connect() as connection:
            yield connection

    def connect(self, patient: bool = True) -> LabelledConnection:
        """A server that has answered before is waited for.

        One that never has is more likely misnamed, so that fails.
        """
        deadline = time.monotonic() + (PATIENCE_S if patient and self._was_reached else 0)
        while True:
            label = f"goalkeeper {os.urandom(8).hex()}"
            try:
                connection = LabelledConnection.connect(autocommit=True, **self._address.settings(label))
                connection.execute(_SET_UP)
            except psycopg.OperationalError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(RETRY_S)
            else:
                connection.label = label
                self._was_reached = True
                return connection

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise failures.translated(self.name, error) from error

    def close(self) -> None:
        self.listener.close()
        while self._idle:
            self._idle.pop().close()


_pools: dict[str, Pool] = {}
os.register_at_fork(after_in_child=_pools.clear)  # the connections stay the parent's


def pool_for(url: str) -> Pool:
    return _pools.get(url) or _pools.setdefault(url, Pool(url))


@atexit.register
def close_all() -> None:
    while _pools:
        _pools.popitem()[1].close()


# A cable that is pulled gives no error, so without these a call would wait for hours.
_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}


class DatabaseAddress:
    """Where the database is. Nothing else sees the password."""

    def __init__(self, url: str) -> None:
        self._settings = _parsed(url)
        user, host, port, database = (self._settings.get(key, "") for key in ("user", "host", "port", "dbname"))
        self.name = f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{database}"

    def settings(self, label: str) -> dict[str, Any]:
        return _DEFAULTS | self._settings | {"client_encoding": "UTF8", "application_name": label}


def _parsed(url: str) -> dict[str, Any]:
    """libpq's complaints quote the URL, and it takes the end of a password with `@` or `/` for a host or a name."""
    authority, _, rest = url.partition("://")[2].partition("/")
    try:
        if url.startswith(("postgresql://", "postgres://")) and authority.count("@") < 2 and "@" not in rest:
            settings = conninfo_to_dict(url)
            if not str(settings.get("port", "")).strip("0123456789,"):
                return settings
    except (psycopg.Error, UnicodeError):
        pass
    raise BadInput(
        "bad_store_url",
        "GOALKEEPER_STORE is not a PostgreSQL URL. It is not shown, since it may hold a password.",
        "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for @, %2F for / and %25 for % in each part.",
    )
