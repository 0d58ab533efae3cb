PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint pytest

demo: $(READY)
	$(BIN)/spreadcast demo -o demo

test: $(READY)
	$(MAKE) -j2 lint pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: $(READY)
	$(BIN)/pytest

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
