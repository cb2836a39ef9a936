"""Servers that stand in for the internet and the owner's services. They run only inside `Offline`'s namespace."""

import http.server
import json
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from support.offline_server import ELSEWHERE

TESTS = Path(__file__).resolve().parents[1]


class StandIns:
    """`local` and `remote` serve the files in `folder`. Both proxies take every name for this namespace's loopback."""

    def __init__(self, box):
        self.folder = box.folder / "served"
        self.folder.mkdir()
        (self.folder / "hello").write_text("hello\n")
        argv = [sys.executable, "-m", "support.stand_ins", self.folder]
        started = box.popen(argv, env={"PYTHONPATH": TESTS}, stdout=subprocess.PIPE)
        self.port, other, remote, proxy, socks = json.loads(started.stdout.readline())
        self.local, self.other, self.remote = f"localhost:{self.port}", f"localhost:{other}", f"{ELSEWHERE}:{remote}"
        self.proxy, self.socks = f"127.0.0.1:{proxy}", f"127.0.0.1:{socks}"

    def seen(self):
        log = self.folder.with_name("seen")
        return log.read_text() if log.exists() else ""


def _note(text):
    with Path(sys.argv[1]).with_name("seen").open("a") as log:
        log.write(f"{text}\n")


class _Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        _note(f"{self.requestline} {self.headers.get('Authorization', '')}")


def _join(client, port, first=b""):
    def carry(source, target):
        with suppress(OSError):
            while chunk := source.recv(65536):
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    with socket.create_connection(("127.0.0.1", port)) as server:
        server.sendall(first)
        threading.Thread(target=carry, args=(client, server), daemon=True).start()
        carry(server, client)


class _Proxy(socketserver.BaseRequestHandler):
    def handle(self):
        first = self.request.recv(65536)
        method, target, _ = first.split(b" ", 2)
        _note(f"proxy {first.partition(b'Content-Length')[0][:2000]}")
        if method == b"CONNECT":
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            _join(self.request, int(target.rpartition(b":")[2]))
        else:
            url = urlsplit(target)
            _join(self.request, url.port, first.replace(b"http://" + url.netloc, b"", 1))


class _Socks(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(3)
        self.request.sendall(b"\5\0")
        request = self.request.recv(512)
        _note(f"socks {request[5:-2].decode()}")
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        _join(self.request, int.from_bytes(request[-2:]))


if __name__ == "__main__":
    files = partial(_Files, directory=sys.argv[1])
    kinds = [
        ("127.0.0.1", files),
        ("127.0.0.1", files),
        (ELSEWHERE, files),
        ("127.0.0.1", _Proxy),
        ("127.0.0.1", _Socks),
    ]
    servers = [socketserver.ThreadingTCPServer((address, 0), handler) for address, handler in kinds]
    for server in servers:
        threading.Thread(target=server.serve_forever).start()
    print(json.dumps([server.server_address[1] for server in servers]), flush=True)
