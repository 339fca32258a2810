PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench soak clean
.DEFAULT_GOAL := demo

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/warpgauge doctor --has-nvcc || $(BIN)/pip install --quiet --editable '.[toolkit]'
	$(BIN)/python -m compileall -q server
	touch $@

.venv/.dev: .venv/.product
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The example holds a launch that fails, so status 1 is the expected answer.
demo: .venv/.product
	$(BIN)/warpgauge check examples/tour.cu || test $$? -eq 1

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses auto

bench: .venv/.dev
	$(BIN)/python -m compileall -q server
	$(BIN)/python benchmarks/speed.py $(FILES)

soak: .venv/.dev
	$(BIN)/python benchmarks/soak.py

clean:
	rm -rf .venv .tools dist build

include $(wildcard clients/*.mk tests/*/*.mk)
