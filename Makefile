PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Starting teamctl from source instead of bytecode would double the time of tests and benchmarks.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-harnesses lint bench docs

demo: .venv/installed
	$(BIN)/teamctl demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 4

test-harnesses: .venv/installed-dev .harnesses/installed .harnesses/conda/installed
	$(BIN)/pytest -q -n 2 -m 'harness or network'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy docs/generate.py
	$(BIN)/lint-imports

bench: .venv/installed .peers/installed
	$(BIN)/python -m benchmarks

docs: .venv/installed
	$(BIN)/python docs/generate.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@

.harnesses/installed: tests/harnesses/versions.txt
	npm install --prefix .harnesses --no-package-lock --no-audit --no-fund $$(cat $<)
	touch $@

.harnesses/conda/installed:
	micromamba create --quiet --yes --prefix $(CURDIR)/.harnesses/conda --channel conda-forge gitea=1.25 gh go
	touch $@

.peers/installed:
	$(PYTHON) -m venv .peers/cao
	.peers/cao/bin/python -m pip install --quiet --disable-pip-version-check cli-agent-orchestrator==2.5.4
	touch $@
