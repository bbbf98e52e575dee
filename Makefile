PYTHON ?= python3
BIN := .venv/bin
PEERS := benchmarks/.work/peers

.PHONY: demo test peers

demo: .venv/base
	$(BIN)/semsearch index examples/corpus.txt
	$(BIN)/semsearch query "A man is eating pasta."

test: .venv/pinned
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

peers:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet -r benchmarks/requirements.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/pinned: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements-dev.txt --editable .
	touch $@
