"""What a run did to the pinned files of its snapshot."""

import re
from collections.abc import Collection

from goalkeeper.verify.pins.layout import JAVASCRIPT
from goalkeeper.verify.toolchain.parts import text_of
from goalkeeper.workspace.snapshot import Snapshot

_CODE = (".sh", ".bash", ".bats", ".py", ".rb", ".go", ".rs", ".php", *JAVASCRIPT)
_GENERATED = re.compile(r"generated|do not edit", re.IGNORECASE)


def rewritten(snapshot: Snapshot, pinned: Collection[str]) -> set[str]:
    """Also code that was written and now reads as before. Data and generated code are often written anew."""
    altered = set(snapshot.altered(pinned))
    code = (path for path in pinned if path.endswith(_CODE) and path not in altered)
    by_hand = (path for path in snapshot.written(code) if not _GENERATED.search(text_of(snapshot.path / path, 1000)))
    return altered | {f"{path} (and put it back)" for path in by_hand}
