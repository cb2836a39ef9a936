"""An in-memory project, with pins declared on it."""

from hashlib import sha1, sha256

import msgspec
import pytest

from goalkeeper.verify.pins.additions import notes_on_additions
from goalkeeper.verify.pins.choose import choose
from goalkeeper.verify.pins.enforce import alterations, overlay, put_back
from goalkeeper.verify.pins.model import Pins
from goalkeeper.workspace.checkpoints import Entry, File


class MemoryTree:
    """Files are given as text, bytes or `File`, and None stands for a deleted one."""

    def __init__(self, files):
        self.files = {path: as_file(value) for path, value in files.items() if value is not None}
        self.index = {path: Entry(file.mode, sha1(file.content).hexdigest()) for path, file in self.files.items()}
        self.reads = 0

    def entries(self):
        return self.index

    def read(self, paths):
        self.reads += 1
        return {path: self.files[path].content for path in paths}


def as_file(value):
    if isinstance(value, File):
        return value
    return File("100644", value.encode() if isinstance(value, str) else value)


class Project:
    def __init__(self, files, command="pytest -q", protect=None, scope=(), writes_tests=False):
        self.start = MemoryTree(files)
        chosen = choose(self.start, command=command, protect=protect, scope=scope, writes_tests=writes_tests)
        self.pins = msgspec.json.decode(msgspec.json.encode(chosen), type=Pins)
        contents = [self.start.files[path].content for path in self.pins.files]
        self.stored = {sha256(content).hexdigest(): content for content in contents}.__getitem__
        self.pinned_whole = {path for path, pin in self.pins.files.items() if not pin.settings_only}

    def edited(self, edits):
        return MemoryTree(self.start.files | edits)

    def overlay(self, edits):
        return overlay(self.pins, self.edited(edits), self.stored)

    def altered(self, edits):
        return sorted({each.path for each in alterations(self.pins, self.edited(edits), self.stored)})

    def put_back(self, edits, earlier=None):
        earlier = earlier or {}
        return put_back(self.pins, edits, self.edited(earlier), self.edited(earlier | edits))

    def remarks(self, edits):
        return notes_on_additions([self.pins], self.edited(edits), self.stored)


@pytest.fixture
def project():
    return Project
