"""The one reader of shell text, and the hook's guard that stands on it."""

import pytest

from goalkeeper.attached.guard import objection
from goalkeeper.attached.protocol import HookCall
from goalkeeper.shell import commands_in, written_commands_in
from goalkeeper.store.home import Home


def test_each_command_comes_with_its_folder_and_whether_its_output_is_read():
    found = commands_in('(cd web && npm test | tee log); diff "$(./make.sh)" want > /dev/null  # rm -r web')

    assert [(each.words[0], each.folder, each.captured) for each in found] == [
        ("npm", "web", True),
        ("tee", "web", False),
        ("./make.sh", "", True),
        ("diff", "", False),
    ]


def test_nothing_is_substituted_inside_single_quotes():
    [command] = commands_in("echo 'run `a` or $(b $(c))'")

    assert command.words == ("echo", "run `a` or $(b $(c))")


def test_a_script_can_be_split_and_written_out_again():
    found = written_commands_in("A=\"x y\" jest -t 'a && b' 2>&1|cat && tsc;")

    assert list(found) == [['A="x y"', "jest", "-t", "'a && b'", "2>&1|cat"], ["tsc"]]


@pytest.mark.parametrize(
    ("script", "is_denied"),
    [
        ("sudo -n goalkeeper verify", True),
        ("time -p uv -q run python -m goalkeeper gate approve g1", True),
        ("bash -c 'echo $(goalkeeper verify)'", True),
        ("cd $GOALKEEPER_HOME", True),
        ("> $GOALKEEPER_HOME/store.db", True),
        ("uv run --project goalkeeper pytest", False),
        ("git commit -m 'Describe `goalkeeper verify`'", False),
        ("cat > notes.md <<'END'\n" + "goalkeeper verify\n" * 1000 + "END", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_guard_sees_through_wrappers_and_leaves_mere_text_alone(tmp_path, script, is_denied):
    call = HookCall("claude", "before-tool", {"cwd": "/project", "tool_input": {"command": script}})

    assert bool(objection(call, {"GOALKEEPER_HOME": str(tmp_path)}, Home(tmp_path))) == is_denied
