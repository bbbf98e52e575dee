PYTHON ?= python$(shell cat .python-version)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
WORK := benchmarks/.work
# store comes first, since it writes the vectors that others use.
BENCHMARKS ?= store grep quality fastest peak encoding fidelity modernbert static models reading indexing syncing \
	cluster kinds analysis training serving standalone width scale

.PHONY: demo test test-milvus reference bench

demo: .venv/base
	$(BIN)/semsearch index examples/corpus.txt
	$(BIN)/semsearch query "A man is eating pasta."

test: .venv/pinned
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-milvus: .venv/pinned $(WORK)/milvus/ready
	$(BIN)/python benchmarks/standalone.py test

reference: .venv/pinned
	$(BIN)/python scripts/reference.py

bench: .venv/pinned $(WORK)/peers/ready $(WORK)/openvino/ready $(WORK)/milvus/ready
	set -e; for name in $(BENCHMARKS) chart; do $(BIN)/python benchmarks/$$name.py; done

# optimum-intel brings torchvision, which text does not need, and which does not import beside a CPU build of torch.
$(WORK)/%/ready: benchmarks/requirements-%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $<
	$(@D)/bin/pip uninstall --quiet --yes torchvision
	touch $@

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/pinned: pyproject.toml requirements-dev.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet -r requirements-dev.txt --editable .
	touch $@
