# An installed uv if there is one; else a private copy.
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run test lint install pins

run: $(INSTALLED)
	$(BIN)/simulate run experiments/quick.toml

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

pins: | $(filter .tools/%,$(UV))
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.12 --no-header --no-annotate \
		--extra dask --group dev pyproject.toml -o constraints.txt

$(INSTALLED): pyproject.toml constraints.txt | $(filter .tools/%,$(UV))
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --group dev --editable ".[dask]"
	touch $@

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
