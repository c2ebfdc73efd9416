PYTHON ?= python3
BIN := .venv/bin
PINNED := --quiet --constraint constraints.txt

.PHONY: install run test test-programs lint pins docs screenshots

install: .venv/installed

run: install
	$(BIN)/ragjudge $(ARGS)

# Many processes start, and under PYTHONDONTWRITEBYTECODE each would compile the source again.
# Files run in order, so the slow browser tests come early and share a server.
test: MARKS := not programs
test-programs: MARKS := programs
# The slowest file is collected last, and would then run alone.
test-programs: ORDER := -o 'testpaths=tests/test_container.py $(filter-out tests/test_container.py,$(wildcard tests/*/ tests/test_*.py))'
test test-programs: .venv/installed-dev
	$(BIN)/python -m compileall -q ragjudge_core pages
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m '$(MARKS)' $(ORDER) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: install
	$(BIN)/python -m docs.references

screenshots: .venv/installed-dev
	$(BIN)/python -m docs.screenshots

# Keeps the versions that still fit. Delete constraints.txt first to take the newest.
pins: .venv/installed-dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, which takes a minute or two."
	$(BIN)/python -m pip install $(PINNED) --editable '.[documents]'
	touch $@

# The test tools double the packages, and uv unpacks and compiles them on every core.
.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install $(PINNED) uv
	$(BIN)/uv pip install $(PINNED) --python $(BIN)/python --compile-bytecode --editable '.[documents,dev]'
	touch $@ .venv/installed
