"""A turn's tree, once it has been held against the drafts that were open."""

from typing import NamedTuple

from goalkeeper.kernel.acceptance.drafts import DraftUpdate
from goalkeeper.workspace.checkpoints import File


class BesideDrafts(NamedTuple):
    tree: str  # the turn's, less its edits to drafted tests
    update: DraftUpdate | None = None
    revealed: dict[str, File] = {}  # held-out tests that have run, and now belong in the workspace
    complaints: tuple[str, ...] = ()
