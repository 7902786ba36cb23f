PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint

demo: .venv/installed
	$(BIN)/swaycheck demo

test: .venv/installed-for-tests
	$(BIN)/pytest -q -n 2

# Also the slow tests, and those that need the programs which .ci/run builds.
test-all: .venv/installed-for-tests
	$(BIN)/pytest -q -n 2 -m "" -rs

lint: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q -e ".[cluster,meaning]" --group test --group lint
	@touch $@ .venv/installed
