"""From the arguments to one command, and from what it raises to an exit code."""

import atexit
import gc
import io
import os
import sys

from goalkeeper.cli import warm_client
from goalkeeper.errors import GoalkeeperError, Interrupted, StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:  # a command that the daemon takes needs none of these, nor `typing`
    from collections.abc import Sequence

    from goalkeeper.cli.output import Output

SIGPIPE_EXIT = 141


def main(argv: "Sequence[str] | None" = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if argv is None and sys.getfilesystemencoding() == "ascii":  # no path or command could hold an accent
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "goalkeeper", *arguments])
    if argv is None and (code := warm_client.run(arguments)) is not None:
        return code
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    is_hook = arguments[:1] == ["hook"] and len(arguments) > 2 and not {"-h", "--help"} & set(arguments)
    if argv is None:  # the process is ours, and mostly short: collecting during imports and at exit is wasted time
        from goalkeeper.cli import lean_imports

        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        lean_imports.load(("uuid", "msgspec") if is_hook else ("uuid", "msgspec", "argparse"))
    if is_hook:
        from goalkeeper.attached import hook

        return hook.main(arguments[1], arguments[2], given="--given" in arguments)
    return _run_command(arguments)


def _run_command(arguments: list[str]) -> int:
    from goalkeeper.cli.output import Output

    own_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    output = Output(as_json="--json" in own_arguments)
    try:
        code = _dispatch(arguments, output)
        sys.stdout.flush()
        return code
    except GoalkeeperError as error:
        return output.fail(error)
    except KeyboardInterrupt:
        return output.fail(Interrupted())
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SIGPIPE_EXIT
    except OSError as error:
        hint = "Free some space or mend the permissions, then try again."
        return output.fail(StoreError("disk_failed", f"A file could not be read or written: {error}.", hint))


def _dispatch(arguments: list[str], output: "Output") -> int:
    from goalkeeper.cli.parsing import load, overview, parser_for, split_command
    from goalkeeper.cli.table import COMMANDS

    name, rest = split_command(arguments)
    if name in COMMANDS:
        verb = load(name)
        # argparse would refuse what follows `--` once an option stands between it and the host's name.
        cut = rest.index("--") if name == "attach" and "--" in rest else len(rest)
        args = parser_for(name, verb).parse_args(rest[:cut])
        if rest[cut:]:
            args.passed_on += rest[cut + 1 :]
        with verb(args, output) as command:
            return command.execute()
    if "--version" in rest:
        from importlib.metadata import version

        output.show({"version": version("goalkeeper")}, [f"goalkeeper {version('goalkeeper')}"])
    else:
        print("\n".join(overview(name)))
    return 0
