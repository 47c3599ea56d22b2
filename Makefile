# Each target makes the environment that it needs, in .venv. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
# For `bench`: a Python that has eflomal and systran-align.
PEERS ?=
BIN := $(VENV)/bin
unexport PYTHONDONTWRITEBYTECODE

# The real data where it is at hand; otherwise `run` takes the installed dataset, or the bundled sample.
data = $(if $(wildcard $(DATA)/$(1)),--data "$(DATA)/$(1)")

.PHONY: demo test test-slow test-neural test-bounds lint fuzz bench clean

demo: $(VENV)/.installed
	$(BIN)/sharedtask run --task multilexnorm --system mfr $(call data,multilexnorm)
	$(BIN)/sharedtask run --task wordalign --system dice --track limited $(call data,wordalign)
	$(BIN)/python -m pip install -q ./examples/mine
	$(BIN)/sharedtask run --task multilexnorm --system mine $(call data,multilexnorm)
	$(BIN)/python -m pip uninstall -qy sharedtask-mine
	$(BIN)/sharedtask leaderboard --task multilexnorm
	@echo "See the dashboards with: $(BIN)/sharedtask ui"

test: $(VENV)/.with-test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 -m "not neural and not slow"

test-slow: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/python -m pytest -n 2 -m "slow and not neural"

test-neural: $(VENV)/.with-test $(VENV)/.with-test-neural
	$(BIN)/python -m pytest -m neural

# The kernels again, compiled with a check of every index.
test-bounds: $(VENV)/.with-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -n 2 --dist loadfile -m "not neural and not slow" \
		tests/plugins/wordalign/test_hmm_engine.py tests/plugins/lexnorm/test_ranker.py \
		-k "hmm_engine or never_saw or odd_tokens or without_a_lexicon or tiny_training"

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: $(VENV)/.with-fuzz
	$(BIN)/python tests/fuzz_readers.py -max_total_time=$(or $(SECONDS),60) -runs=$(or $(RUNS),-1)

bench: $(VENV)/.with-test
	$(BIN)/python benchmarks/commands.py --data "$(DATA)"
	$(BIN)/python benchmarks/scoring.py
	$(if $(wildcard $(DATA)),$(BIN)/python benchmarks/analysis.py --data "$(DATA)")
	$(if $(wildcard $(DATA)),$(BIN)/python benchmarks/normalizers.py speed --data "$(DATA)")
	$(if $(wildcard $(DATA)),$(BIN)/python benchmarks/aligners.py --data "$(DATA)" $(if $(PEERS),--peers "$(PEERS)"))

clean:
	rm -rf $(VENV) dist .mypy_cache .ruff_cache .pytest_cache .import_linter_cache

# The code is linked into the environment, but tasks/ is copied, since it is installed under another name.
$(VENV)/.installed: pyproject.toml $(wildcard tasks/*.py tasks/*/*.* tasks/*/*/*/*)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.with-%: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
