"""What a test runner said about each test."""

from typing import Literal

from goalkeeper.kernel.base import Value

# `dodged` is a skip that the code under test raised, not the test or its configuration.
TestStatus = Literal["passed", "failed", "skipped", "dodged"]


class Report(Value, frozen=True):
    runner: str  # pytest, unittest, jest, vitest, playwright, go, cargo, junit or tap; "+" joins several
    tests: dict[str, TestStatus]  # ids are the same from run to run and from folder to folder
    unloaded: dict[str, TestStatus] = {}  # files or packages that failed to load, or were skipped whole
    finished: bool = True  # false when the runner was cut off before its closing record
    exhaustive: bool = True  # false when it stopped at a failure and left tests unnamed
    running: tuple[str, ...] = ()  # tests that had begun when the runner was cut off
