PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-bounds test-minimum compile-kernels lint api-reference benchmark

demo: .venv/.installed
	$(BIN)/separatrix compare banknote

test: .venv/.installed-test
	$(MAKE) --jobs=2 test-bounds lint compile-kernels
	$(BIN)/pytest -q -n 2

# A small study compiles each solver once, where each test worker would compile them all.
compile-kernels: .venv/.installed-test
	$(BIN)/separatrix compare iris --methods rip,lp,logistic,fisher,firth,mcd --folds 2 > /dev/null

# The exact search's property tests, on kernels compiled with bounds checks.
test-bounds: .venv/.installed-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/exact/test_oracle_properties.py

# The same tests, with each direct dependency at the lower bound that pyproject.toml states.
test-minimum: .venv/.installed-test
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-minimum
	$(BIN)/uv pip install --quiet --python .venv-minimum --resolution lowest-direct --editable ".[test]"
	.venv-minimum/bin/pytest -q -n 2

api-reference: .venv/.installed
	$(BIN)/python -m tools.make_api_reference > docs/api.md

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable ".[$*]"
	touch $@
