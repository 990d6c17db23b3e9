PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: install demo test check

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[cluster,patterns,dev]"
	touch $@

demo: install
	$(BIN)/tracerisk demo

test: install
	$(BIN)/pytest --numprocesses 2

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
