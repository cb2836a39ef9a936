PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal
# The files of tests/stress that `make test` has time for
QUICK_STRESS := $(addprefix tests/stress/, faults fuzz simulation/test_simulator.py simulation/test_regressions.py \
	gauntlet/test_cheats.py gauntlet/test_honest.py gauntlet/test_figures.py)
unexport PYTHONDONTWRITEBYTECODE  # or every process of every test would compile its imports again

.PHONY: demo screenshot reference unit test test-all ready bytecode lint format tools loopx oldest-hosts bench real-packages replay bench-server fuzz-api gauntlet choosing drift simulate kills fuzz promises

demo: .venv/.product
	$(BIN)/goalkeeper demo

screenshot: .venv/.dev
	PYTHONPATH=tests $(BIN)/python scripts/screenshot.py docs/dashboard.png

reference: .venv/.dev
	PYTHONPATH=scripts $(BIN)/python -m reference

unit: .venv/.dev
	$(PYTEST) tests/unit

test: ready
	$(PYTEST) tests/unit tests/scenarios tests/contracts $(QUICK_STRESS)

test-all: ready loopx
	$(PYTEST)

ready:
	$(MAKE) -j lint tools bytecode

# Inside the wall none can be written. Collecting compiles the tests and the libraries that they use, and no others.
bytecode: .venv/.dev
	$(BIN)/python -m compileall -q src
	-$(BIN)/pytest --collect-only -q >/dev/null

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# docs/hosts.md says why two tests of exact limits are left out.
oldest-hosts: export OLDEST_HOSTS = 1
oldest-hosts: .venv/.dev tools
	$(PYTEST) $(addprefix tests/contracts/hosts/test_, every_host.py real_turns.py real_metering.py real_failures.py) \
		-k '(codex or claude) and not (compaction_is_charged or reviewer_is_stopped)'

bench: .venv/.dev tools loopx
	$(BIN)/python -m compileall -q src
	cd benchmarks && ../$(BIN)/python -m speed $(ARGS)

bench-server: .venv/.dev tools
	$(BIN)/python benchmarks/server_load.py

fuzz-api: .venv/.dev tools
	API_EXAMPLES=50 $(BIN)/pytest -qs tests/contracts/http/test_openapi.py

gauntlet: .venv/.dev tools
	GAUNTLET_WALLS="required off" $(BIN)/pytest -q -n auto tests/stress/gauntlet

simulate: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m stress.simulation

kills: .venv/.dev
	KILLS=1000 FLIPS=60 $(BIN)/pytest -qs tests/stress/faults

fuzz: .venv/.dev
	$(BIN)/uv pip install -q --python $(BIN)/python --group fuzz
	PYTHONPATH=tests $(BIN)/python -m stress.fuzz

promises: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m contracts.promises

choosing: .venv/.product
	$(BIN)/python benchmarks/choosing.py $(ARGS)

drift: .venv/.product
	$(BIN)/python benchmarks/drift.py

real-packages: .venv/.dev
	$(BIN)/pytest -q tests/stress/real_packages

replay: .venv/.product
	$(BIN)/python -m compileall -q src
	cd benchmarks && ../$(BIN)/python -m replay $(ARGS)

tools:
	scripts/install-test-tools

loopx:
	scripts/install-loopx

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt uv
	$(BIN)/uv pip install -q --python $(BIN)/python -c constraints.txt --group dev -e ".[all]"
	touch .venv/.product $@
