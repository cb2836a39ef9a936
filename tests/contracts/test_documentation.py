"""What the docs print stays true."""

import re
import shlex

import msgspec
import pytest

import goalkeeper
from goalkeeper.cli.parsing import load, parser_for, split_command
from goalkeeper.cli.table import COMMANDS
from goalkeeper.goalfile.keys import LAYOUT
from support.tools import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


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


def test_the_command_line_page_names_every_command():
    page = (REPOSITORY / "docs" / "cli.md").read_text()
    patterns = {name: "`" + name.replace(" ", "[^`]* ") for name in COMMANDS}

    assert [name for name, pattern in patterns.items() if not re.search(pattern, page)] == []


def test_the_goal_file_page_names_every_key():
    page, *linked = ((REPOSITORY / "docs" / f"{name}.md").read_text() for name in ("goal-file", "drift", "handoffs"))
    sections = page.split("\n## ")
    for table in LAYOUT.keys() - {""}:
        own = [text for text in sections if table in re.findall(r"\w+", text.partition("\n")[0])]
        text = "".join(linked if table in ("drift", "session") else own or sections)
        assert [key for key in LAYOUT[table] if not re.search(rf"`{key}\b|\b{key} =", text)] == [], table


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / file if file else page).read_text(errors="replace")  # it may be a picture
            headings = re.findall(r"^#+ (.*)", target, re.M)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (page, anchor)


def test_every_public_name_is_there():
    assert all(getattr(goalkeeper, name).__name__ == name for name in goalkeeper.__all__)


def test_whatever_the_api_takes_can_be_built_from_public_names():
    _, parts = msgspec.json.schema_components([goalkeeper.GoalSpec, goalkeeper.Settings, goalkeeper.Result])

    assert parts.keys() - set(goalkeeper.__all__) == set()
