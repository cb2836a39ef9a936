import codecs

import pytest

from goalkeeper import read_goal_file
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.goalfile.keys import LAYOUT
from goalkeeper.kernel import spec as specs

CLEAN = """\
id = "csv-export"
objective = "Add CSV export for the café."
scope = ["src/**", "tests/**"]

[host]
name = "shell"
command = "python agent.py"  # it's “scripted”
turn_timeout = "90m"

[budget]
turns = 20
tokens = "2M"
usd = 10
time = "8h"

[[requirement]]
id = "quoting"
text = '''Fields with commas
are quoted.'''
checks = ["tests"]

[[check]]
id = "tests"
run = "python -m pytest -q"
timeout = "20m"
"""


def read(tmp_path, content):
    (tmp_path / "goal.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_goal_file(tmp_path / "goal.toml")


def test_a_clean_file_is_read_into_its_values(tmp_path):
    spec = read(tmp_path, CLEAN)

    assert (spec.id, spec.objective, spec.scope) == (
        "csv-export",
        "Add CSV export for the café.",
        ("src/**", "tests/**"),
    )
    assert (spec.budget.turns, spec.budget.tokens, spec.budget.usd, spec.budget.time_s) == (20, 2_000_000, 10, 28_800)
    assert (spec.host.turn_timeout_s, spec.checks[0].timeout_s) == (5400, 1200)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN + "\x1a",
        f"```toml\n{CLEAN}```\n",
        CLEAN.replace('"shell"', "“Shell”").replace(" = 20", "\xa0=\xa020"),
        CLEAN.replace('"2M"', '"2,000,000"').replace("usd = 10", 'usd = "$10"').replace('"90m"', '"1h 30 min"'),
        CLEAN.replace('["tests"]', '"tests"').replace("[[check]]", "[check]"),
    ],
    ids=range(8),
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


def test_typography_inside_a_text_is_kept(tmp_path):
    assert read(tmp_path, 'objective = "Print “hi”\xa0twice"').objective == "Print “hi”\xa0twice"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "'objective' is missing"),
        ('objectve = "x"', "Did you mean 'objective'?"),
        ('objective = "x"\n[[check]]\nid = "c"\ncommand = "false"', "Did you mean 'run'?"),
        ('objective = "x"\nturns = 3', "It belongs in the budget table"),
        ('[budget]\nturns = 3\nobjective = "x"', "'objective' is missing"),
        ('objective = "x"\n[budget]\nturns = 3\nscope = ["a"]', "Move it to the top"),
        ('objective = "x"\nhost = "codex"', "Write [host] on a line"),
        ('objective = "x"\ncheck = "pytest"', "Write [[check]] above each"),
        ("objective = Fix it", "Put the value in quotes"),
        ('objective = "C:\\Users"', "in single quotes"),
        (CLEAN.replace("turns = 20", "turns = 0"), "'turns' in [budget] cannot be 0"),
        (CLEAN.replace('"8h"', "8"), "a duration with its unit"),
        (CLEAN.replace('checks = ["tests"]', 'checks = ["test"]'), "Did you mean 'tests'?"),
        (CLEAN + '[[check]]\nid = "tests"\nrun = "true"', "Two checks have the id 'tests'"),
        ('objective = "x"\n[[todo]]\nid = "a"\ntitle = "A"\nafter = ["a"]', "wait for each other"),
        (f'objective = "{"x" * 100_001}"', "the limit is 100 KB"),
        ("#" * 5_000_001, "larger than 5 MB"),
        ("objective = " + "[" * 5000, "nested too deeply"),
        ('objective = "修复解析器"'.encode("gbk"), "Save it as UTF-8"),
        *((CLEAN.encode(other), "Save it as UTF-8") for other in ("utf-16", "cp1252")),
        ('objective = "x"'.encode("utf-16-le"), "as UTF-16 text does"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_file_names_the_cause_and_the_fix(tmp_path, content, said):
    with pytest.raises(BadInput) as error:
        read(tmp_path, content)

    assert said in str(error.value)


@pytest.mark.parametrize("parse", [units.count, units.dollars, units.duration_s])
@pytest.mark.parametrize("value", ["", "-1", "1,5", "nan", float("inf"), True, 10**400, "1e999", "٣"])
def test_what_is_no_amount_is_refused(parse, value):
    with pytest.raises(ValueError, match="such as"):
        parse(value)


@pytest.mark.parametrize(
    ("table", "structs"),
    {
        "": [specs.GoalSpec],
        "host": [specs.HostSpec],
        "budget": [specs.Budget],
        "stall": [specs.Thresholds],
        "drift": [specs.DriftLimits],
        "session": [specs.SessionRule],
        "quota": [specs.Quota],
        "schedule": [specs.Schedule],
        "capability": [specs.CapabilitySpec],
        "requirement": [specs.Requirement],
        "check": [specs.CheckSpec],
        "metric": [specs.Metric],
        "judge": [specs.RoleSpec],
        "todo": [specs.TodoSpec, specs.Action],
        "gate": [specs.GateSpec],
        "monitor": [specs.MonitorSpec],
    }.items(),
)
def test_no_key_is_accepted_and_then_ignored_for_want_of_a_field(table, structs):
    fields = {field for struct in structs for field in struct.__struct_fields__}

    filled = {f"{key}_s" if parse is units.duration_s else key for key, parse in LAYOUT[table].items() if parse}

    assert filled - fields == ({"version", "pr"} if table == "" else set())  # `pr` names a capability
