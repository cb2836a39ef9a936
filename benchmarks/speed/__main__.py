"""Measures Goalkeeper's speed and prints the table of docs/measurements.md. It exits 1 if a target is missed."""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from speed import growth, peer, served, slow_suite, turns, waiting
from speed.bench import Bench

PARTS = {
    "loopx": peer.beside_loopx,
    "history": growth.long_history,
    "write": growth.durable_write,
    "todos": growth.many_todos,
    "turns": growth.many_turns,
    "files": turns.many_files,
    "release": turns.beside_the_first_release,
    "server": served.turns_through_a_server,
    "suite": slow_suite.five_turns,
    "hooks": waiting.hooks,
    "daemon": waiting.idle_daemon,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, less what the daemon does for a command")
    parser.add_argument("--as-is", action="store_true", help="do not move into a namespace that has no network")
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"there is no part {', '.join(unknown)}")
    if not args.as_is and shutil.which("bwrap"):
        offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        os.execvp("bwrap", [*offline, sys.executable, "-m", "speed", "--as-is", *sys.argv[1:]])

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{machine}, load {os.getloadavg()[0]:.1f}. Times are {'CPU' if args.cpu else 'elapsed'} time.\n")
    print("| What | Measured | Figure | Target | |\n|---|---|---|---|---|")
    met = True
    for name in args.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="goalkeeper-bench-") as folder:
            for row in PARTS[name](Bench(Path(folder).resolve(), by_cpu=args.cpu)):
                print(row, flush=True)
                met &= row.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
