"""What a turn changed, as drift is measured from it."""

from goalkeeper.kernel.drift import Footprint
from goalkeeper.runner.job import Job


def footprint(job: Job, before: str, after: str) -> Footprint:
    return Footprint()
