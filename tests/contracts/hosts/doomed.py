"""A runner that is going to be killed. Like the real one, it records the session as soon as the host names it."""

import pickle
import sys
from pathlib import Path

from goalkeeper.hosts.drive import drive
from goalkeeper.hosts.registry import load
from goalkeeper.sandbox.capture import Capture
from support.host_harness import TESTS


def start(site, box, name, assignment):
    """The process, and the file that will hold the session."""
    request = site.root / f"{assignment.marker}.request"
    request.write_bytes(pickle.dumps((name, assignment, site.wall(assignment))))
    env = {"PYTHONPATH": TESTS, "TMPDIR": site.root}
    return box.popen([sys.executable, "-m", "contracts.hosts.doomed", request], env=env), request.with_suffix(
        ".session"
    )


def _main(request):
    name, assignment, wall = pickle.loads(request.read_bytes())

    def watch(progress):
        if progress.session:
            request.with_suffix(".new").write_text(progress.session)
            request.with_suffix(".new").replace(request.with_suffix(".session"))

    with Capture() as log:
        ending = drive(load(name), assignment, wall, log, watch)
    sys.exit(f"It ended by itself: {ending}\n{log.text()}")


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
