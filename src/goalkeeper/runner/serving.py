"""Answering a driven turn's tools while its host runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from goalkeeper.runner.job import Job
from goalkeeper.workspace.attempts import AttemptFolder


@contextmanager
def tools_served(job: Job, folder: AttemptFolder) -> Iterator[dict[str, str]]:
    yield {}
