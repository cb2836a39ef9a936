"""A stand-in for the model, on loopback, that asks Claude Code to run one command."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_POLL_S = 0.02


@contextmanager
def stand_in(command: str) -> Iterator[str]:
    """Serves until the block ends, and gives its address."""
    reply = _bash_call(command)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, format: str, *args: object) -> None:
            """Keeps requests off the terminal."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[_POLL_S], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _bash_call(command: str) -> bytes:
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "none", "content": [], "usage": usage}
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
    arguments = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    events: dict[str, dict[str, object]] = {
        "message_start": {"message": message},
        "content_block_start": {"index": 0, "content_block": call},
        "content_block_delta": {"index": 0, "delta": arguments},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use"}, "usage": usage},
        "message_stop": {},
    }
    stream = (f"event: {name}\ndata: {json.dumps({'type': name, **body})}\n\n" for name, body in events.items())
    return "".join(stream).encode()
