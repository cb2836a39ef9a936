"""Read JUnit XML as a stream, with nothing expanded or fetched."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from xml.parsers import expat

from goalkeeper.kernel.acceptance.report import TestStatus
from goalkeeper.verify.reports.results import MAX_ID_CHARS, RunnerResults, TreePaths

MAX_DEPTH = 100
MAX_DISTINCT_NAMES = 1000
MAX_TAG_BYTES = 8 << 20

SUITES = ("testsuites", "testsuite")
OUTCOMES: dict[str, TestStatus] = {"failure": "failed", "error": "failed", "skipped": "skipped"}
NOT_RUN = ("notrun", "disabled", "skipped")
# What pytest and JUnit write, as if it were a test, for a file or class that did not load.
LOAD_FAILURES = ("collection failure", "collection skipped", "initializationError")

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["'](ISO-8859-1|windows-1252)["']""", re.IGNORECASE)
# XML forbids control characters, and runners copy them in from coloured output all the same.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:[12]?\d|3[01]|x0{0,3}1?[0-9a-fA-F]);")

_OPEN_REFERENCE = re.compile(r"&#?\w*\Z")


class Unreadable(Exception):
    """The file is not a report, or is one that no test runner would write."""


def read_junit(chunks: Iterable[bytes], tree: TreePaths) -> RunnerResults | None:
    """Read a report, or return None for a file of any other kind. One that breaks off gives unfinished results."""
    reader = _JunitReader(tree)
    parser = expat.ParserCreate()
    parser.StartElementHandler = reader.open
    parser.EndElementHandler = reader.close
    parser.StartDoctypeDeclHandler = reader.doctype
    fed_bytes = 0
    try:
        for text in _decode(iter(chunks)):
            parser.Parse(text)
            fed_bytes += len(text.encode())
            if fed_bytes - parser.CurrentByteIndex > MAX_TAG_BYTES:
                raise Unreadable
        parser.Parse("", True)
    except (expat.ExpatError, Unreadable):
        pass
    return reader.run if reader.is_junit else None


class _JunitReader:
    def __init__(self, tree: TreePaths) -> None:
        self.run = RunnerResults("junit", tree)
        self.is_junit = False
        self._suites: list[str] = []  # for each open element, the name of the nearest suite
        self._names: set[str] = set()
        self._scope = self._name = ""
        self._status: TestStatus = "passed"
        self._loaded = True

    def doctype(self, name: str, _system: str | None, _public: str | None, declares_entities: bool) -> None:
        if declares_entities:
            self.is_junit = name in SUITES
            raise Unreadable

    def open(self, tag: str, attributes: dict[str, str]) -> None:
        self.is_junit = self.is_junit or tag in SUITES
        self._names.update((tag, *attributes))
        if not self.is_junit or len(self._suites) > MAX_DEPTH or len(self._names) > MAX_DISTINCT_NAMES:
            raise Unreadable
        name = attributes.get("name", "")[:MAX_ID_CHARS]
        suite = name if tag == "testsuite" else "".join(self._suites[-1:])
        self._suites.append(suite)
        if tag == "testcase":
            self._scope, self._name = attributes.get("classname", suite), name
            self._status = "skipped" if attributes.get("status") in NOT_RUN else "passed"
            self._loaded = name not in LOAD_FAILURES
        elif tag in OUTCOMES and self._status != "failed":
            self._status = OUTCOMES[tag]
            self._loaded &= bool(self._name) and attributes.get("message") not in LOAD_FAILURES

    def close(self, tag: str) -> None:
        self._suites.pop()
        self.run.finished = not self._suites
        if tag == "testcase" and self._loaded:
            self.run.add_test("::".join(filter(None, (self._scope, self._name))), self._status)
        elif tag == "testcase":
            self.run.add_unloaded(self._scope or self._name, self._status)
            self.run.exhaustive &= self._status != "failed"


def _decode(chunks: Iterator[bytes]) -> Iterator[str]:
    head = next(chunks, b"")
    decoder = codecs.getincrementaldecoder(_encoding(head))(errors="replace")
    held = ""  # the start of a character reference, which the next chunk ends
    for index, chunk in enumerate(chain([head], chunks)):
        text = held + decoder.decode(chunk)
        cut = _OPEN_REFERENCE.search(text, max(len(text) - 10, 0))
        text, held = (text[: cut.start()], cut[0]) if cut else (text, "")
        text = _CONTROL.sub(" ", text)
        yield text if index else text.lstrip("\ufeff \t\r\n")
    yield held


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, b"<\0")):
        return "utf-16-le"
    if head.startswith((codecs.BOM_UTF16_BE, b"\0<")):
        return "utf-16-be"
    return "cp1252" if _DECLARED_ENCODING.match(head) else "utf-8"
