PYTHON ?= python$(shell cat .python-version)
# adelie, a peer in the benchmarks, has no build for later versions.
PEER_PYTHON ?= python3.12
BIN := .venv/bin

# OpenBLAS must pick its own kernels when it is timed.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m

.PHONY: demo test

demo: .venv/.installed
	$(BIN)/sparsegic demo

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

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
	$(PEER_PYTHON) -m venv .venv-adelie
	.venv-adelie/bin/pip install --quiet adelie
	touch $@
