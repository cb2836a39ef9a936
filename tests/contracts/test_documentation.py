"""What the docs print stays true."""

import re
import shlex
from importlib import import_module

import msgspec
import pytest

import goalkeeper
from goalkeeper.cli.parsing import load, parser_for, split_command
from support.tools import REPOSITORY

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted((REPOSITORY / "docs").rglob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)]


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text[:20])
def test_each_goal_file_is_read(text, tmp_path):
    (tmp_path / "goal.toml").write_text(text if "objective" in text else f'objective = "x"\n{text}')

    assert goalkeeper.read_goal_file(tmp_path / "goal.toml").objective


def test_each_printed_command_line_parses():
    lines = [re.split(r" [|>] ", line)[0] for block in blocks("sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("goalkeeper ")]

    assert len(commands) > 10
    for words in commands:
        name, rest = split_command(words)
        parser_for(name, load(name)).parse_args(rest)


def test_the_generated_references_are_current(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "scripts")
    reference = import_module("reference")

    outdated = [name for name, page in reference.PAGES.items() if (reference.FOLDER / name).read_text() != page()]

    assert outdated == [], "run `make reference`"


def test_the_tutorial_works_as_it_is_printed(owner):
    """Each `sh` block is run, in the folder where the last one ended. A `text` block has parts of its output."""
    page = (REPOSITORY / "docs" / "tutorial.md").read_text().partition("## Use a real agent")[0]
    folder, output, expected = owner.folder, "", []
    for language, block in re.findall(r"```(sh|text)\n(.*?)```", page, re.S):
        if language == "text":
            expected += block.splitlines()
            assert [line for line in block.splitlines() if line not in output] == [], output
            continue
        code = re.search(r"# exits with (\d)", block)
        script = f"trap 'pwd > \"$OUTBOX/folder\"' EXIT\n{block}"
        done = owner(script, program=("bash", "-ec"), cwd=folder, code=int(code[1]) if code else 0)
        folder, output = (owner.outbox / "folder").read_text().strip(), done.stdout + done.stderr

    assert len(expected) > 5
    assert "discounted" not in (owner.folder / "shop" / "prices.py").read_text()


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / file if file else page).read_text(errors="replace")  # it may be a picture
            headings = re.findall(r"^#+ (.*)", target, re.M)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (page, anchor)


def test_the_paths_that_the_architecture_names_exist():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (REPOSITORY / "docs" / "architecture.md").read_text())
    roots = (REPOSITORY, REPOSITORY / "src" / "goalkeeper")

    assert len(paths) > 10
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_every_public_name_is_there():
    assert all(getattr(goalkeeper, name).__name__ == name for name in goalkeeper.__all__)


def test_whatever_the_api_takes_can_be_built_from_public_names():
    _, parts = msgspec.json.schema_components([goalkeeper.GoalSpec, goalkeeper.Settings, goalkeeper.Result])

    assert parts.keys() - set(goalkeeper.__all__) == set()
