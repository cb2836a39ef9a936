"""Answering a driven turn's tools while its host runs."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from goalkeeper.errors import Refused
from goalkeeper.hosts.tools import sdk_is_installed
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.tools import trial
from goalkeeper.runner.workspaces import Workspace
from goalkeeper.sandbox import relay
from goalkeeper.store.opening import open_store
from goalkeeper.workspace.attempts import AttemptFolder


@contextmanager
def tools_served(lane: HeldLane, folder: AttemptFolder) -> Iterator[dict[str, str]]:
    """Gives the relay's variables, or none if this turn gets no tools."""
    trial.end_leftovers(lane.workspaces, lane.workspace)
    with ExitStack() as cleanup:
        yield _open(lane, folder, cleanup) if not lane.journal.turn.reads_only and sdk_is_installed() else {}


def _open(lane: HeldLane, folder: AttemptFolder, cleanup: ExitStack) -> dict[str, str]:
    try:
        variables = cleanup.enter_context(relay.relay(partial(_answer, lane, lane.turn_workspace, folder)))
    except OSError:  # there is no loopback, and the result file does without
        return {}
    file = folder.exchange / relay.FILE
    file.touch(mode=0o600)
    file.write_text(json.dumps(variables))
    return variables


def _answer(lane: HeldLane, workspace: Workspace, folder: AttemptFolder, request: dict[str, Any]) -> str:
    """Answers one call in the relay's thread, which must not touch the lane's connection to the store."""
    from goalkeeper.runner.tools.toolbox import Toolbox  # most turns call no tool

    if not workspace.is_there():
        raise Refused("worktree_gone", "The workspace was deleted.", "Stop here.")
    with closing(open_store(lane.workspaces.home)) as store:
        journal = lane.journal.on(store)
        return Toolbox(journal, lane.workspaces, lane.journal.token, folder.result, relay.abandoned).answer(request)
