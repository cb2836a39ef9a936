"""Recording what the wall has refused to a lane's turns and checks."""

from collections.abc import Iterable

from goalkeeper.kernel.gates.refusals import ReportRefusals
from goalkeeper.runner.journal import Journal


def report(journal: Journal, refused: Iterable[str]) -> None:
    asked = {gate.subject for gate in journal.goal.gates.values() if gate.kind == "wall"}
    if new := tuple(address for address in refused if address not in asked):
        journal.write(ReportRefusals(new))
