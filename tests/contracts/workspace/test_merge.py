import pytest

from goalkeeper.workspace.git.merge import merge, unresolved
from goalkeeper.workspace.git.objects import EXECUTABLE, REGULAR, File

MARKED = "<<<<<<< the branch\ntrunk\n=======\nlane\n>>>>>>> your work\n"


def tree(folder, files):
    entries = {path: File(REGULAR, text.encode()) if isinstance(text, str) else text for path, text in files.items()}
    return folder.checkpoints.objects.edit(None, entries)


CASES = {
    "separate files": ({"a": "", "b": ""}, {"a": "1", "b": ""}, {"a": "", "c": ""}, {"a": "1", "c": ""}, []),
    "separate lines": ({"a": "1\n2\n3\n"}, {"a": "x\n2\n3\n"}, {"a": "1\n2\ny\n"}, {"a": "x\n2\ny\n"}, []),
    "the same change": ({"a": ""}, {"b": "1"}, {"b": "1"}, {"b": "1"}, []),
    "one line": ({"a": "base\n"}, {"a": "trunk\n"}, {"a": "lane\n"}, {"a": MARKED}, ["a"]),
    "both add": ({}, {"a": "trunk\n"}, {"a": "lane\n"}, {"a": MARKED}, ["a"]),
    "binary": ({"a": "\0"}, {"a": "\0trunk"}, {"a": "\0lane"}, {"a": "\0lane"}, ["a"]),
    "lane deletes": ({"a": ""}, {"a": "trunk"}, {}, {"a": "trunk"}, ["a"]),
    "trunk deletes": ({"a": ""}, {}, {"a": "lane"}, {"a": "lane"}, ["a"]),
    "file over folder": ({}, {"a/b": "trunk"}, {"a": "lane"}, {"a": "lane"}, ["a", "a/b"]),
    "folder over file": ({"a": ""}, {"a": "trunk"}, {"a/b": "lane"}, {"a/b": "lane"}, ["a", "a/b"]),
    "both make a folder of it": ({"a": ""}, {"a/b": ""}, {"a/c": ""}, {"a/b": "", "a/c": ""}, []),
    "mode and binary content": (
        {"a": "\0"},
        {"a": File(EXECUTABLE, b"\0")},
        {"a": "\0lane"},
        {"a": File(EXECUTABLE, b"\0lane")},
        [],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_merge_keeps_both_sides_or_lists_the_path(folder, case):
    *trees, conflicts = CASES[case]
    base, trunk, lane, expected = (tree(folder, files) for files in trees)
    assert merge(folder.checkpoints.objects, base, trunk, lane) == (expected, conflicts)


def test_only_files_that_still_hold_our_markers_are_unresolved(folder):
    files = {"whole": MARKED, "half": "a\r\n>>>>>>> your work\r\n", "title": "=======\n<<<<<<< HEAD\n", "other": MARKED}
    asked = ["whole", "half", "title", "deleted"]
    assert unresolved(folder.checkpoints.objects, tree(folder, files), asked) == ["half", "whole"]
