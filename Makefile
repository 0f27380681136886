PYTHON ?= python3
BIN := .venv/bin

# OpenBLAS must pick its own kernels when it is timed.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m

.PHONY: demo test test-lowest

demo: .venv/.installed
	$(BIN)/sparsegic demo

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q

# The same tests, with the oldest release that pyproject.toml allows of each dependency.
test-lowest: | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --resolution lowest-direct --no-header --output-file .venv/lowest.txt \
		--extra dask --extra disk --extra formats --extra genetics --extra gpu --extra report pyproject.toml
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --requirement .venv/lowest.txt --editable ".[dev]"
	.venv-lowest/bin/pytest -q $(ARGS)

# For example `make bench-speed ARGS=wide`. Each runs the module of that name in benchmarks/.
bench-%: .venv/.installed-bench .venv-adelie/.installed
	$(BENCH) benchmarks.$(subst -,_,$*) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev .venv/.installed-bench: .venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*,dask,disk,formats,genetics,gpu,report]"
	touch $@

.venv-adelie/.installed:
	$(PYTHON) -m venv .venv-adelie
	.venv-adelie/bin/pip install --quiet adelie
	touch $@
