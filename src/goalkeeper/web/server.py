"""Listening, and serving until told to stop."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import uvicorn

from goalkeeper.errors import BadInput, StoreError
from goalkeeper.web.app import application
from goalkeeper.web.service import Options, Service

GRACE_S = 10  # for requests that are under way when it stops
KEEP_ALIVE_S = 75  # longer than proxies keep a connection, so that none sends on one that is being closed


class Listening(NamedTuple):
    host: str = "127.0.0.1"
    port: int = 0  # any that is free
    certificate: Path | None = None
    key: Path | None = None
    proxies: tuple[str, ...] = ()  # whose X-Forwarded-For and X-Forwarded-Proto are believed


@contextmanager
def serving(env: Mapping[str, str], listening: Listening, options: Options) -> Iterator[str]:
    """Serves from a thread, and gives its address."""
    service = Service(env, options)
    with service.store() as store, suppress(StoreError):  # one that cannot be opened is reported now
        service.dashboard.board(store, store.rows.projects())  # so that the first visitor does not wait for it
    server = uvicorn.Server(_configuration(service, listening))
    with _listener(listening) as listener:
        url = _url_of(listener, listening)
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield options.urls[0] if options.urls else url
        finally:
            service.observer.stop.set()
            server.should_exit = True
            thread.join()
            service.runners.join()


def _configuration(service: Service, listening: Listening) -> uvicorn.Config:
    config = uvicorn.Config(
        application(service),
        ws="none",
        lifespan="on",
        log_level="error",
        access_log=False,  # it would hold the sign-in link
        server_header=False,
        proxy_headers=bool(listening.proxies),
        forwarded_allow_ips=list(listening.proxies),
        ssl_certfile=listening.certificate,
        ssl_keyfile=listening.key,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=GRACE_S,
    )
    try:
        config.load()
    except OSError as error:
        hint = "Give --tls-cert and --tls-key a certificate and its key, as PEM files."
        raise BadInput("bad_certificate", f"{listening.certificate} cannot be used: {error}.", hint) from None
    return config


def _listener(listening: Listening) -> socket.socket:
    family = socket.AF_INET6 if ":" in listening.host else socket.AF_INET
    try:
        listener = socket.create_server((listening.host, listening.port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        message = f"Port {listening.port} of {listening.host} cannot be listened on: {cause}."
        hint = (
            "Choose another --port or --listen. For a server that already runs, `goalkeeper token link` signs you in."
        )
        raise BadInput("cannot_listen", message, hint) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an acknowledgement
    return listener


def _url_of(listener: socket.socket, listening: Listening) -> str:
    host, port = listener.getsockname()[:2]
    return f"{'https' if listening.certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
