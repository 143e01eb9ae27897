PYTHON ?= python3
STUDY ?= config.yaml
REFERENCE ?= $(if $(BIASFLOW_DATA_DIR),$(wildcard $(BIASFLOW_DATA_DIR)/../reference))
BIN := .venv/bin

.PHONY: run reproduce test lint setup

run: setup
	@$(BIN)/biasflow run "$(STUDY)" $(FLAGS)

reproduce: setup
	@$(BIN)/biasflow run studies/reproduce.yaml $(FLAGS)
	@$(BIN)/python tests/reproduce.py results/reproduce $(REFERENCE)

test: setup
	$(BIN)/pytest $(FLAGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "biasflow needs Python 3.11 or newer, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
