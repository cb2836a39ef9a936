"""Serving an agent's tools on standard input and output."""

import argparse
import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from goalkeeper import extras
from goalkeeper.cli.verb import Verb, add_capabilities, parsed_by
from goalkeeper.goalfile import units
from goalkeeper.hosts.tools import sdk_is_installed
from goalkeeper.kernel.validate import validate_ids
from goalkeeper.mcp import catalog, relayed, stdio
from goalkeeper.sandbox import relay

if TYPE_CHECKING:
    from goalkeeper.mcp.claimant import Claimant

TTL_S = 15 * 60  # it is renewed, so this is only how long a server that was killed keeps others waiting


class ServeTools(Verb):
    """Serve an agent's tools over the Model Context Protocol."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--agent-id", default="mcp", metavar="NAME", help="a label for its claims (default: mcp)")
        parser.add_argument(
            "--ttl", type=parsed_by(units.duration_s), metavar="TIME", default=TTL_S, help="of a lease; default: 15m"
        )
        add_capabilities(parser)

    def execute(self) -> int:
        if not sdk_is_installed():
            raise extras.missing("mcp", "The MCP server")
        env = os.environ
        if relay.is_relayed(env):
            relayed.serve(env)
        elif "GOALKEEPER_RESULT" in env:
            relayed.serve(relayed.variables_of_turn(env))
        else:
            self._serve_on_its_own()
        return 0

    def _serve_on_its_own(self) -> None:
        args, one_start = self.args, Lock()
        validate_ids("agent", [args.agent_id])

        @cache
        def claimant() -> "Claimant":
            from goalkeeper.mcp.claimant import Claimant  # most sessions call no tool

            made = Claimant(Path(args.project), os.environ, args.goal_id, args.agent_id, tuple(args.can), args.ttl)
            self._cleanup.callback(made.close)
            return made

        def answer(request: Mapping[str, object], stopped: Callable[[], bool]) -> str:
            with one_start:
                started = claimant()
            return started(request, stopped)

        stdio.serve(catalog.ON_ITS_OWN, answer)
