"""Seeded edits of each sample. `make fuzz` goes on from here, guided by coverage."""

import random

import pytest

from stress.fuzz.mutations import mutated, samples_of
from stress.fuzz.targets import TARGETS

INPUTS = 150


@pytest.mark.parametrize("name", TARGETS)
def test_no_input_breaks_a_parser(name, tmp_path):
    target, samples, chance = TARGETS[name], samples_of(name), random.Random(name)
    assert all(target(sample, tmp_path) for sample in samples)

    accepted = 0
    for _ in range(INPUTS):
        data = mutated(chance.choice(samples), chance)
        try:
            accepted += target(data, tmp_path)
        except Exception as error:
            error.add_note(f"The input: {data!r}")
            raise

    assert accepted >= INPUTS // 10  # or the edits would only ever meet the syntax check
