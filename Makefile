PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q --numprocesses 3 --dist worksteal
# Without cached bytecode, every program that a test starts takes twice as long.
unexport PYTHONDONTWRITEBYTECODE
TYPESCRIPT := clients/typescript
NPM := npm --prefix $(TYPESCRIPT) --loglevel error

.PHONY: run test test-slow lint lint-python lint-typescript format generate node-packages bench chaos requirements

run: .venv/.runtime
	@exec $(BIN)/askhuman serve $(ARGS)

test: MARKS := not slow
test-slow: MARKS := slow
# pytest ends with 5 when ARGS leaves a run no tests, which is fine for one of the two.
test test-slow: .venv/.development
	TEST_STORE=postgres $(PYTEST) -m "$(MARKS)" $(ARGS); first=$$?; \
	TEST_STORE=sqlite $(PYTEST) -m "$(MARKS)" --after-postgres $(ARGS); \
	case $$first$$? in 00|05|50) ;; *) exit 1;; esac

lint: lint-python lint-typescript

lint-python: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=. $(BIN)/lint-imports

lint-typescript: .venv/.development node-packages
	$(NPM) run lint

format: .venv/.development node-packages
	$(BIN)/ruff format
	$(NPM) run format

# Rewrites the TypeScript client's wire types and tools, after the API or the Python tools change,
# and the schema of a new SQLite database, after a migration is added.
generate: .venv/.development node-packages
	$(NPM) run generate
	$(BIN)/python -m tests.support.write_schema

# The tests that need Node make this themselves, and are skipped where there is none.
node-packages: $(TYPESCRIPT)/node_modules/.package-lock.json

$(TYPESCRIPT)/node_modules/.package-lock.json: $(TYPESCRIPT)/package-lock.json
	$(NPM) ci --ignore-scripts

bench: .venv/.development
	$(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/.development
	$(BIN)/python -m tests.chaos $(ARGS)

# Pins what pyproject.toml asks for. ARGS=--upgrade moves every pin.
requirements: export UV_CUSTOM_COMPILE_COMMAND = make requirements
requirements:
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-annotate $(ARGS) \
		pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-annotate $(ARGS) \
		pyproject.toml --all-extras --group dev -c requirements.txt -o requirements-dev.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	@touch $@

# The tests import a small part of these packages, so compiling them all would be time lost.
.venv/.development: requirements-dev.txt .venv/.runtime
	$(BIN)/python -m pip install --quiet --no-compile -r requirements-dev.txt
	@touch $@
