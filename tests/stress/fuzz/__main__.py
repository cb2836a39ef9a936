"""`make fuzz`: each parser under Atheris, for RUNS inputs. A host's stream is slower, and gets a fifth of them.

With a name as its argument it fuzzes that parser alone, and with a file after the name it tries just that input.
"""

import os
import random
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import atheris

RUNS = int(os.environ.get("RUNS", 15_000))
FOUND = Path(".fuzz")  # the inputs that reached new code, and any that broke a parser

with atheris.instrument_imports(include=["goalkeeper"]) if sys.argv[1:] else nullcontext():
    from goalkeeper.hosts import registry
    from stress.fuzz.mutations import mutated, samples_of
    from stress.fuzz.targets import TARGETS

    HOSTS = {name: registry.load(name) for name in registry.NAMES}  # now, or they would go unwatched


def mutate(data, most_bytes, seed):
    return (atheris.Mutate(data, most_bytes) if seed % 2 else mutated(data, random.Random(seed)))[:most_bytes]


def fuzz(name, *files):
    (corpus := FOUND / name).mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(samples_of(name)):
        (corpus / f"sample-{number}").write_bytes(sample)
    options = [
        f"-runs={RUNS // 5 if name in HOSTS else RUNS}",
        "-seed=1",
        "-max_len=8192",
        "-len_control=0",
        "-timeout=60",
        f"-artifact_prefix={corpus}-",
    ]
    with tempfile.TemporaryDirectory() as folder:
        argv = [sys.argv[0], *(files or [*options, str(corpus)])]
        atheris.Setup(argv, lambda data: TARGETS[name](data, Path(folder)), custom_mutator=mutate)
        atheris.Fuzz()


def fuzz_all():
    broken = []
    for name in TARGETS:
        done = subprocess.run(
            [sys.executable, "-m", "stress.fuzz", name], capture_output=True, text=True, errors="replace"
        )
        closing = [line for line in done.stderr.splitlines() if "DONE" in line]
        print(f"{name:<9}", done.stdout + done.stderr[-3000:] if done.returncode else closing[-1], flush=True)
        broken += [name] * bool(done.returncode)
    sys.exit(f"These broke: {', '.join(broken)}. Their inputs are in {FOUND}." if broken else 0)


fuzz(*sys.argv[1:]) if sys.argv[1:] else fuzz_all()
