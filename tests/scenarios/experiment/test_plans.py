"""Plan files, their hash and their order."""

import re
from collections import Counter

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.experiment.plan_file import read_plan, ready_tasks
from scenarios.experiment.making import harbor, plan_file, write
from support.tools import REPOSITORY

CODEX = '[host]\nname = "codex"\n'


def plan_of(folder, text):
    return read_plan(write(folder, {"plan.toml": text}) / "plan.toml")


def test_the_usual_plan_has_the_twenty_ready_tasks(tmp_path):
    plan = plan_of(tmp_path, CODEX)

    assert len(plan.tasks) == len(ready_tasks()) == 20
    assert plan == read_plan(None, {"host": {"name": "codex"}})
    assert "native" not in plan_of(tmp_path, '[host]\nname = "gemini"').arms


def test_any_change_of_meaning_is_a_new_experiment(tmp_path):
    changes = ["", "seed = 1", "trials = 2", "withheld = 0", 'tasks = ["click"]', 'arms = "all"', 'baseline = "plain"']
    changes += ['metrics = ["drift"]', 'error_rate = "1%"', 'wall = "off"', "budget.usd = 3", 'budget.time = "1h"']
    plans = [plan_of(tmp_path, f"{change}\n{CODEX}") for change in changes] + [plan_of(tmp_path, f'{CODEX}model = "m"')]

    assert len({plan.id for plan in plans}) == len(plans)


def test_a_plan_keeps_the_id_under_which_its_results_are_stored(tmp_path):
    assert [plan_of(tmp_path, f"{keys}\n{CODEX}").id for keys in ("", 'arms = "all"')] == [
        "81a972f7c631",
        "0be699544ed3",
    ]


def test_a_table_brings_its_arms(tmp_path):
    plan = plan_of(tmp_path, f'{CODEX}[drafter]\n[race]\n[escalate]\nhosts = ["codex:mini", "Claude:opus"]')

    assert plan.arms[4:] == ("draft", "no_draft", "race", "escalate")
    assert (plan.race.attempts, plan.hosts) == (3, ["codex", "claude"])


def test_spelling_and_order_are_no_change(tmp_path):
    one = f'tasks = ["click", "h11"]\narms = ["plain", "no_replan"]\n{CODEX}[budget]\ntokens = "1M"\ntime = "30m"'
    other = f'# Mine\narms = ["No-Replan", "plain"]\ntasks = ["h11", "click"]\nbudget.tokens = 1_000_000\n{CODEX}'

    assert plan_of(tmp_path, one).id == plan_of(tmp_path, other).id


def test_a_harbor_task_counts_by_its_files_and_not_by_its_place(tmp_path):
    here, there, edited = (tmp_path / name for name in ("here", "there", "edited"))
    harbor(here)
    harbor(there, files=dict.fromkeys(("experiment-1/report.json", ".git/index", "tests/.DS_Store"), "litter"))
    harbor(edited, files={"tests/more.txt": "1"})
    ids = [read_plan(plan_file(folder, host={"name": "codex"})).id for folder in (here, there, edited)]

    assert ids[0] == ids[1] != ids[2]


def test_the_order_is_drawn_from_the_seed_and_favours_no_arm(tmp_path):
    order, again, other = (plan_of(tmp_path, f"trials = 10\nseed = {seed}\n{CODEX}").order() for seed in (1, 1, 2))

    assert order == again != other
    assert sorted(order) == sorted(set(other))
    assert all(len({(slot.task, slot.repeat) for slot in order[n : n + 4]}) == 1 for n in range(0, len(order), 4))
    assert sorted(Counter(slot.arm for slot in order[::4]).values()) == pytest.approx([50] * 4, abs=15)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "names no host"),
        (f"trails = 2\n{CODEX}", "Did you mean 'trials'"),
        (f'tasks = ["clik"]\n{CODEX}', "Did you mean 'click'"),
        (f'tasks = ["all", "click"]\n{CODEX}', "'click' twice"),
        (f"tasks = []\n{CODEX}", "no task"),
        (f"arms = []\n{CODEX}", '"ralph"'),
        (f'arms = ["plain"]\nbaseline = "ralph"\n{CODEX}', 'Write "plain"'),
        ('arms = ["native"]\n[host]\nname = "gemini"', "no native goal"),
        ('[host]\nname = "cursor"', "no budget could stop"),
        (f"budget.turns = 5\n{CODEX}", "would not be equal"),
        (f"error_rate = 0.95\n{CODEX}", "below a half"),
        (f'trials = "1M"\n{CODEX}', "The limit is 1,000"),
        (f'{CODEX}[[upgrade]]\npackage = "--index-url=x"', "a package's name"),
        (f'{CODEX}[[upgrade]]\npackage = "acme"\nold = 1.10', "a version in quotes"),
        (f"{CODEX}[history]", "not a folder of a git checkout"),
        (f"{CODEX}[race]\nattempts = 1", "two attempts or more"),
        (f'{CODEX}[race]\nhosts = ["codex", "cursor"]', "no budget could stop"),
        (f'arms = ["escalate"]\n{CODEX}', "two hosts or models"),
        (f'{CODEX}[escalate]\nhosts = ["codex", ":opus"]', "names no host"),
        (f'{CODEX}[race]\nhosts = ["codex:a, codex:b"]', "names no host"),
        (f"{CODEX}[race]\nattempts = 99", "at most"),
        (f'{CODEX}[[harbor]]\npath = "nowhere"', "no task.toml"),
    ],
)
def test_a_bad_plan_is_told_what_to_write(tmp_path, text, words):
    with pytest.raises(BadInput, match=words) as error:
        plan_of(tmp_path, text)

    assert "goal_file" not in error.value.code


def test_the_plans_in_the_docs_are_read(owner):
    harbor(owner.repo)
    texts = re.findall(r"```toml plan\n(.*?)```", (REPOSITORY / "docs/reference/experiments.md").read_text(), re.S)

    first, *others = (plan_of(owner.repo, text if "[host]" in text else CODEX + text) for text in texts)
    assert 2 / 2 ** len(first.tasks) <= first.error_rate_of_each  # it can reach a verdict
    assert all(plan.tasks or plan.history for plan in others)
