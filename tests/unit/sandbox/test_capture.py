import re
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from goalkeeper.sandbox.capture import Capture, Lines, clip

CUT = re.compile(r"\n\[… ([\d,]+) bytes cut …\]\n")
TEXT = st.text("a é中😀\n", max_size=80)


def feed(sink, data, size):
    for start in range(0, len(data), size):
        sink.write(data[start : start + size])


@given(TEXT, st.integers(0, 40), st.integers(0, 40), st.integers(1, 9))
def test_a_cut_splits_no_character_and_counts_every_byte(text, head_bytes, tail_bytes, size):
    data = text.encode()
    capture = Capture(head_bytes=head_bytes, tail_bytes=tail_bytes)
    feed(capture, data, size)
    if len(data) <= head_bytes + tail_bytes:
        assert capture.text() == text
        return
    head, count, tail = CUT.split(capture.text())
    assert head == data[:head_bytes].decode(errors="ignore")
    assert tail == data[len(data) - tail_bytes :].decode(errors="ignore")
    assert len((head + tail).encode()) + int(count) == len(data)


@given(st.binary(max_size=60), st.integers(0, 60), st.integers(1, 9))
def test_invalid_bytes_are_replaced(data, head_bytes, size):
    capture = Capture(head_bytes=head_bytes)
    feed(capture, data, size)
    assert capture.text() == data.decode(errors="replace")


def test_the_file_has_the_head_at_once_and_the_same_text_in_the_end(tmp_path):
    log = tmp_path / "log"
    with Capture(log, head_bytes=4, tail_bytes=4) as capture:
        capture.write(b"\xffb" + "中".encode() + b"x" * 1231 + b"last")
        assert log.read_bytes() == "\ufffdb".encode()
    capture.close()
    assert log.read_bytes().decode() == capture.text() == "\ufffdb\n[… 1,234 bytes cut …]\nlast"


def test_a_gigabyte_without_a_newline_takes_little_memory_and_disk(tmp_path):
    chunk, seen = b"x" * 2**16, []
    lines = Lines(seen.append)
    tracemalloc.start()
    try:
        with Capture(tmp_path / "log") as capture:
            for _ in range(2**14):
                capture.write(chunk)
                lines.write(chunk)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    lines.close()
    assert peak_bytes < 20_000_000
    assert (tmp_path / "log").stat().st_size < 600_000
    assert CUT.search(capture.text())[1] == f"{2**30 - 2**19:,}"
    assert seen == []


@given(TEXT, st.integers(0, 200))
def test_clipped_text_fits_its_limit(text, limit):
    clipped = clip(text, limit)
    assert len(clipped.encode()) <= limit
    assert (clipped == text) == (len(text.encode()) <= limit)


def test_clipped_text_keeps_both_ends():
    head, _, tail = CUT.split(clip("start" + "\udcff" * 5000 + "end", 100))
    assert (head[:5], tail[-3:]) == ("start", "end")


@given(st.lists(st.text("ab中", min_size=1, max_size=8)), st.integers(1, 30), st.booleans())
def test_lines_arrive_whole_and_overlong_ones_are_dropped(texts, size, ends_in_newline):
    written, seen = [text.encode() for text in texts], []
    lines = Lines(seen.append, limit_bytes=10)
    feed(lines, b"\n".join([*written, b""] if ends_in_newline else written), size)
    lines.close()
    assert seen == [line for line in written if len(line) <= 10]
