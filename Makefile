PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test fresh

demo: fresh
	$(BIN)/spreadcast demo -o demo

test: fresh
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# Numba's cache misses an edit to a compiled function that is called from another file.
fresh: .venv/fresh
.venv/fresh: $(READY) $(shell find src -name '*.py')
	find src -name '*.nb[ci]' -delete
	touch $@

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
