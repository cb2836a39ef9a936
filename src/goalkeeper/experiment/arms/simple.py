"""A single run, and the same run again and again. Each arm returns whether it said that the task was done."""

from goalkeeper.experiment.arms.trial import Trial

DONE = "TASK COMPLETE"
_PROMPT = """\
{objective}

Work on your own, since nobody can answer a question. Once the task is done, and only then, end your last message with \
a line that says just: {done}"""


def plain(trial: Trial) -> bool:
    return says_done(trial.start_host(_PROMPT.format(objective=trial.task.objective, done=DONE)).answer)


def ralph(trial: Trial) -> bool:
    while trial.budget.may_start:
        if plain(trial):
            return True
    return False


def says_done(answer: str) -> bool:
    return answer.strip().rpartition("\n")[2].strip(" *_`#.!").upper() == DONE
