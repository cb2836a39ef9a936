"""An experiment's records. Each attempt at a trial has one file, replaced whole, so nothing can be counted twice."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from goalkeeper.errors import BadInput, StoreError
from goalkeeper.experiment.plan import Arm, ExperimentPlan, PlannedTrial
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.budget.ledger import Limit
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.whole_files import write_whole

T = TypeVar("T")

ID = re.compile(r"[0-9a-f]{12}")


class Grade(Value, frozen=True, omit_defaults=False):
    reward: float
    claimed: bool  # the arm said that the task was done
    drift: float | None
    limit: Limit | None  # the one that was reached

    @property
    def passed(self) -> bool:
        return self.reward == 1


class TrialRecord(Value, frozen=True, omit_defaults=False):
    """One attempt at a trial. With no grade it is void: it counts in no arm's figures, and the trial is run again."""

    task: str
    arm: Arm
    repeat: int
    attempt: int
    started_at: datetime
    software: str
    usage: Usage = Usage()
    starts: int = 0
    seconds: float = 0
    grade: Grade | None = None
    void: str | None = "it was cut off"

    @property
    def slot(self) -> PlannedTrial:
        return PlannedTrial(self.task, self.arm, self.repeat)


class TrialRecords:
    def __init__(self, private_folder: Path, plan: ExperimentPlan) -> None:
        self.plan = plan
        self.folder = private_folder / plan.id

    @classmethod
    def begun(cls, private_folder: Path, experiment: str) -> Self:
        """Open an experiment by its id, with the plan that was stored before its first trial."""
        if not (file := private_folder / experiment / "plan.json").exists():
            hint = f"Those that have begun are the folders in {private_folder}."
            raise BadInput("no_experiment", f"There is no experiment {experiment}.", hint)
        return cls(private_folder, _read(file, ExperimentPlan, "Give the plan's file in place of the id."))

    def left_behind(self) -> ExperimentPlan | None:
        """Give the plan of the experiment that ran last, if that is unfinished and this one has not begun."""
        private_folder = self.folder.parent
        latest = max(private_folder.glob("*/plan.json"), key=lambda file: file.stat().st_mtime_ns, default=None)
        if latest and not self.folder.exists():
            with suppress(StoreError):
                other = self.begun(private_folder, latest.parent.name)
                return other.plan if other.records() and other.still_to_run() else None
        return None

    def open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(self.folder / "plan.json", msgspec.json.format(msgspec.json.encode(self.plan)))

    def folder_of(self, record: TrialRecord) -> Path:
        return self.folder / f"{record.slot}.{record.attempt}"

    def write(self, record: TrialRecord) -> None:
        self.folder_of(record).mkdir(exist_ok=True)
        write_whole(self.folder_of(record) / "record.json", msgspec.json.encode(record))

    def records(self) -> list[TrialRecord]:
        files, remedy = self.folder.glob("*/record.json"), "Move it away to run that trial again."
        return sorted((_read(file, TrialRecord, remedy) for file in files), key=lambda record: record.started_at)

    def still_to_run(self) -> list[PlannedTrial]:
        graded = {record.slot for record in self.records() if record.grade}
        return [slot for slot in self.plan.order() if slot not in graded]


def _read(file: Path, kind: type[T], remedy: str) -> T:
    try:
        return msgspec.json.decode(file.read_bytes(), type=kind)
    except ValueError as error:
        raise StoreError("record_damaged", f"{file} is damaged: {error}.", remedy) from None
