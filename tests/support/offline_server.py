"""The scripted model in a network namespace of its own. It imports little, since each test of a host starts one."""

import fcntl
import json
import socket
import struct
import sys
from pathlib import Path

from support.mock_model import MockModel

ELSEWHERE = "192.0.2.1"  # reserved for documentation, and here only within the namespace


def _bring_up_loopback():
    set_interface_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def _add_address():
    set_interface_address = 0x8916
    request = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(ELSEWHERE))
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_address, request)


def _serve(folder, elsewhere):
    """Hold the namespace open, and end with the test process, however that ends."""
    _bring_up_loopback()
    if elsewhere:
        _add_address()
    with MockModel(json.loads((folder / "script.json").read_text()), log=folder / "requests.jsonl") as model:
        print(model.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), "elsewhere" in sys.argv[2:])
