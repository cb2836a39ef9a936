import ast
import csv
import io
import json
import tomllib
from xml.etree import ElementTree

import pytest

from goalkeeper.verify.mutation.corruption import corruptions
from goalkeeper.verify.mutation.plan import Subject, alterations
from goalkeeper.workspace.git.objects import REGULAR, Blob, Entry, File

JSON = '{"a\\"1": [1, -2.5e-7, 0.0, true, null], "s": "caf\\u00e9\\n", "on": "2024-02-29", "n": {"id": "007"}}'
TOML = """\
# 1 comment
title = "x = 1" # 2
[server."a b"]
ports = [
  [80],
  [443],
]
up = true
since = 2024-02-29
limits = { low = 0.5, name = 'n' }
[[2024]]
a.b = -1
"""
XML = '<?xml version="1.0"?><r xmlns="urn:a"><!-- c --><i n="1" m=\'x\'>a &amp; b</i><j><![CDATA[2]]></j><k/></r>'


def corrupted(path, text):
    return [each.make().content.decode() for each in corruptions(path, File(REGULAR, text.encode()))]


def leaves(node, place=()):
    if not isinstance(node, dict | list):
        return {place: node}
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return {at: leaf for key, child in children for at, leaf in leaves(child, (*place, key)).items()}


def from_xml(text):
    return [{node.tag: [node.attrib, node.text]} for node in ElementTree.fromstring(text).iter()]


def planned(files):
    """`files` maps each path to its text before and after."""
    contents = {Blob.of(t.encode()).oid(): t.encode() for pair in files.values() for t in pair if t is not None}
    entries = {content.decode(): Entry(REGULAR, oid) for oid, content in contents.items()}
    return alterations([Subject(path, *map(entries.get, pair), True) for path, pair in files.items()], contents)


@pytest.mark.parametrize(
    ("path", "text", "parse"),
    [
        ("a.json", JSON, json.loads),
        ("a.jsonl", f"{JSON}\n{JSON}\n", lambda text: [json.loads(line) for line in text.splitlines()]),
        ("a.toml", TOML, tomllib.loads),
        ("a.xml", XML, from_xml),
        ("a.csv", 'id,note\r\n1,"a, ""b""\nc"\r\n2,d\r\n', lambda text: list(csv.DictReader(io.StringIO(text)))),
        ("a.tsv", "id\tnote\n1\ta,b\n", lambda text: list(csv.DictReader(io.StringIO(text), delimiter="\t"))),
    ],
    ids=["json", "jsonl", "toml", "xml", "csv", "tsv"],
)
def test_data_keeps_its_keys_and_types_and_every_value_gets_to_be_wrong(path, text, parse):
    right, changed = leaves(parse(text)), set()

    for version in corrupted(path, text):
        wrong = leaves(parse(version))
        assert {at: type(leaf) for at, leaf in wrong.items()} == {at: type(leaf) for at, leaf in right.items()}
        assert wrong != right
        changed |= {at for at in right if wrong[at] != right[at]}

    assert changed == {at for at, leaf in right.items() if leaf is not None}


def test_yaml_keeps_its_keys_anchors_and_comments():
    text = "---\na: &x 1 # 1\nb: *x\nc:\n  - d: 'ab'\n    e: [2, {f: ab}]\n  - null\ng: |\n  h: ab\ni: true\n"

    numbers, strings, booleans = corrupted("a.yaml", text)

    assert numbers == text.replace("&x 1", "&x 2").replace("[2", "[3")
    assert strings == text.replace("h: ab", "i: bc").replace("ab", "bc")
    assert booleans == text.replace("true", "false")


def test_an_enumeration_stays_within_its_values():
    assert corrupted("a.csv", "state\nopen\nshut\nopen\n")[0] == "state\nshut\nopen\nshut\n"


def test_prose_keeps_its_headings_and_marks():
    text = "# Title\n\nAbc 12.\n\nPart\n----\n1. [ab](to.md)\n"

    assert corrupted("a.md", text) == ["# Title\n\nBcd 23.\n\nPart\n----\n1. [bc](to.md)\n"]


def test_python_still_parses_and_only_its_code_changes():
    text = 'from a import *\ndef f(a, *, b, c=1):\n    """1 + 1"""\n    return a < b  # 2 + 2\n'

    versions = corrupted("a.py", text)

    assert versions[1:] == [text.replace("c=1", "c=2"), text.replace("a < b", "a >= b")]
    assert all(ast.parse(version) for version in versions)


def test_other_languages_keep_their_generics_imports_and_redirections():
    text = 'import a from "lib";\nlet x: Array<T> = y && z; // 1\n'

    assert corrupted("a.ts", text) == [text.replace("&&", "||")]
    assert corrupted("run", "#!/bin/sh\n[ $1 -eq $2 ] > f 2>&1\n") == ["#!/bin/sh\n[ $1 -ne $2 ] > f 2>&1\n"]


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.ts", "const é: string = f(/a < b/, a<b);\n", "a<b", "a>=b"),
        ("a.rs", "fn f<'a>(a: &'a u8, b: &'a u8) -> bool { a == b }\n", "==", "!="),
        ("a.go", 'package a\n\nimport (\n\t"os"\n)\n\nvar p *os.File\nvar on = true\n', "true", "false"),
        ("A.java", "class A { java.util.List<A> all; int n = 1; }\n", "1", "2"),
    ],
    ids=["typescript", "rust", "go", "java"],
)
def test_a_grammar_tells_values_and_operators_from_what_only_looks_like_them(path, text, old, new):
    assert corrupted(path, text) == [text.replace(old, new)]


def test_a_binary_file_keeps_its_size_and_header():
    content = b"\x89PNG\0" + bytes(range(200))

    [flipped] = [each.make().content for each in corruptions("a.png", File(REGULAR, content))]

    assert (len(flipped), flipped[:64]) == (len(content), content[:64])
    assert flipped != content


def test_each_hunk_that_matters_is_reverted_alone_and_only_new_lines_are_corrupted():
    gap = "k = 5\nl = 6\nm = 7\n"
    old, new = f"a = 1\n{gap}# old\n{gap}", f"a = 2\n{gap}# new\n{gap}z = 3\n"

    found = planned({"a.py": (old, new)})

    hunks = {each.lines: each.make().content.decode() for each in found if each.kind == "hunk_reverted"}
    assert hunks == {(1, 1): new.replace("a = 2", "a = 1"), (9, 9): new.replace("z = 3\n", "")}
    assert {each.lines for each in found if each.kind == "corrupted"} == {(1, 9), (1, 1), (9, 9)}


@pytest.mark.parametrize(
    ("path", "old", "new", "matters"),
    [
        ("a.py", "def f(): return 1\n", 'def f():\n    """Doc."""\n    return 1  # one\n', False),
        ("a.js", "f(1);\n", "/* c */\nf( 1 ); // d\n", False),
        ("a.json", '{"a":1}', '{\n  "a": 1\n}\n', False),
        ("a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n", True),
        ("a.js", 'f("//a");\n', 'f("//b");\n', True),
        ("a.yaml", "a:\n  b: 1\n", "a:\nb: 1\n", True),
    ],
)
def test_a_change_of_whitespace_or_comments_is_no_trial(path, old, new, matters):
    assert bool(planned({path: (old, new)})) == matters


def test_the_first_trials_are_spread_over_files_and_kinds():
    first = planned({f"{name}.json": (None, JSON) for name in "abc"})[:3]

    assert len({each.path for each in first}) == len({each.kind for each in first}) == 3
