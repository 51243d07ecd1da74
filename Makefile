# An installed uv if there is one; else a private copy.
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
BIN := .venv/bin
INSTALLED := .venv/.installed

EXPERIMENTS := figures convergence crossing invariance theorem1 hierarchy selection tutorial learners criteria
COEFFICIENTS := coefficients factor-analysis built-in-coefficients network-coefficients

.PHONY: run test test-slow lint wheel lowest paper bench timings error_bars install pins

run: $(INSTALLED)
	$(BIN)/simulate run experiments/quick.toml

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

test-slow: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the wheel outside the checkout, and does the main job with it from an empty folder.
wheel: RESOLUTION := highest
lowest: RESOLUTION := lowest-direct
wheel lowest: $(INSTALLED)
	UV=$(abspath $(shell command -v $(UV) || echo $(UV))) bash .ci/wheel $(RESOLUTION)

paper: $(INSTALLED)
	for name in $(EXPERIMENTS); do $(BIN)/simulate run experiments/$$name.toml || exit; done
	for name in $(COEFFICIENTS); do $(BIN)/simulate coefficient experiments/$$name.toml || exit; done

bench: $(INSTALLED)
	$(BIN)/python benchmarks/bench.py
	$(BIN)/python benchmarks/any_model.py
	$(BIN)/python benchmarks/learners.py
	$(BIN)/python benchmarks/overhead.py

timings: $(INSTALLED)
	$(BIN)/python benchmarks/timings.py

error_bars: $(INSTALLED)
	$(BIN)/python benchmarks/error_bars.py
	$(BIN)/python benchmarks/any_model_error_bars.py
	$(BIN)/python benchmarks/coefficients.py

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
