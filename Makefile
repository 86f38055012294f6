PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# The tests that need pretrained models or real imagery.
REAL := models or real_data

.PHONY: demo test test-real test-all lint docs chromium

demo: $(VENV)/.installed
	$(BIN)/changeboard demo

test: $(VENV)/.dev-installed chromium
	$(PYTEST) -m "not ($(REAL))"

test-real: $(VENV)/.dev-installed chromium
	$(PYTEST) -m "$(REAL)"

test-all: $(VENV)/.dev-installed chromium
	$(PYTEST)

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/python -m docs.generate_commands

chromium: $(VENV)/.dev-installed
	$(BIN)/python -m tests.support.chromium

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[downloads]"
	touch $@

$(VENV)/.dev-installed: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
