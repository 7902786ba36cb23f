PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of interpreters, each of which would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint

demo: .venv/installed
	$(BIN)/swaycheck demo

test: .venv/installed-for-tests
	$(BIN)/pytest -q -n 2

# The slow tests, and those that need the programs which .ci/run builds.
test-slow: .venv/installed-for-slow-tests
	$(BIN)/pytest -q -n 2 -m "slow or servers" -rs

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

# The tests patch many libraries' private names, so they run against fixed releases.
.venv/installed-for-tests: pyproject.toml tests/constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c tests/constraints.txt uv
	$(BIN)/uv pip install -q -p .venv -c tests/constraints.txt -e ".[cluster]" --group test --group lint
	@touch $@ .venv/installed

# The `meaning` extra brings PyTorch, which takes gigabytes.
.venv/installed-for-slow-tests: .venv/installed-for-tests
	$(BIN)/uv pip install -q -p .venv -c tests/constraints.txt -e ".[meaning]"
	@touch $@
