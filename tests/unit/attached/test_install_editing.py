"""Settings keep their bytes around our entries, in whatever style they are written."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalkeeper.attached.install.json_text import JsonText
from goalkeeper.attached.install.toml_text import TomlText

GAPS = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' // a "remark", }\n', " /* ], */ "])
VALUES = st.sampled_from(["1.50", "null", '"http://x/*,}"', '"é\\""', "[1, {}]", "[2,]"])


@st.composite
def objects(draw):
    entries = [f'{draw(GAPS)}"k{n}":{draw(GAPS)}{draw(VALUES)}{draw(GAPS)}' for n in range(draw(st.integers(1, 3)))]
    return f"{draw(GAPS)}{{{','.join(entries)}{draw(st.sampled_from(['', ',']))}{draw(GAPS)}}}{draw(GAPS)}"


def jsonc(text):
    return JsonText(Path("settings.json"), text, strict=False)


@settings(max_examples=150, deadline=None, database=None)
@given(objects())
def test_removing_undoes_adding(text):
    document = jsonc(text)
    theirs = document.data

    document.put(("hooks", "Stop", 0), {"command": "x"})
    assert document.data == {**theirs, "hooks": {"Stop": [{"command": "x"}]}}

    document.remove(("hooks", "Stop", 0))
    assert document.text == text


@settings(max_examples=150, deadline=None, database=None)
@given(objects(), st.data())
def test_removing_an_entry_anywhere_leaves_the_others(text, data):
    document = jsonc(text)
    others = dict(document.data)
    del others[key := data.draw(st.sampled_from(list(others)))]

    document.remove((key,))

    assert document.data == others


def test_an_entry_takes_the_files_style_and_leaves_a_remark_on_its_line():
    document = jsonc('{\r\n\t"a": 1 // why\r\n}\r\n')

    document.put(("b", "c"), 2)

    assert document.text == '{\r\n\t"a": 1, // why\r\n\t"b": {\r\n\t\t"c": 2\r\n\t}\r\n}\r\n'


def test_plain_json_stays_plain():
    document = jsonc('{"a":[1]}')

    document.put(("a", 1), {"b": None})

    assert json.loads(document.text) == {"a": [1, {"b": None}]}


@pytest.mark.parametrize(
    "text",
    [
        'model = "x"  # mine\n\n[servers.a]\nk = 1\n\n# the end\n',
        "[[skills.config]]\nk = 1\n[servers.a]\nk = 1\n[[skills.config]]\nk = 2\n[servers.b]\nk = 2\n",
        'text = """\n[servers.ours]\n"""\nrows = [\n[1],\n]\n',
        "servers.a.k = 1\r\n\r\n[other]\r\nk = 1\r\n",
        "servers = {a = {k = 1}}\n\n[other]\nk = 1\n",
        "\ufeff[servers.a]\nk = 1\n",
    ],
    ids=["comments", "tables apart", "brackets in values", "dotted keys", "inline table", "byte order mark"],
)
def test_toml_is_changed_only_where_our_table_is(text):
    document = TomlText(Path("config.toml"), text)
    theirs = document.data

    for key, value in [("command", "old"), ("args", ["é"]), ("command", 'a "new" one')]:
        document.put(("servers", "ours", key), value)
    servers = {**theirs.get("servers", {}), "ours": {"command": 'a "new" one', "args": ["é"]}}
    assert tomllib.loads(document.text.removeprefix("\ufeff")) == {**theirs, "servers": servers}

    document.remove(("servers", "ours"))
    assert document.text == text


def test_a_remark_on_the_next_table_stays_when_ours_goes():
    document = TomlText(Path("config.toml"), "a = 1\n\n[ours]\nk = 1\n\n# About b\n[b]\nk = 2\n")

    document.remove(("ours",))

    assert document.text == "a = 1\n\n# About b\n[b]\nk = 2\n"
