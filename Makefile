PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick generated lint lint-python lint-workflows dist bytecode bench soak clean FORCE
.DEFAULT_GOAL := demo

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/warpgauge doctor --has-nvcc || $(BIN)/pip install --quiet --editable '.[toolkit]'
	command -v cmake > /dev/null || $(BIN)/pip install --quiet --editable '.[cmake]'
	$(BIN)/python -m compileall -q server
	touch $@

.venv/.dev: .venv/.product
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# Each folder of .tools is a conda-forge environment, whose packages are in PACKAGES_<folder>.
# The script always runs, and does nothing while the stamp lists those packages.
.tools/%/.installed: .venv/.dev FORCE
	@$(BIN)/python tools/conda_env.py $(@D) $(PACKAGES_$*)

# What tests and benchmarks call by name. First on PATH, since the machine's cmake may be too old.
PACKAGES_programs := git cmake=4 ninja
PROGRAMS := .tools/programs/.installed
WITH_PROGRAMS := PATH="$(abspath .tools/programs/bin):$$PATH"

# The linters of the workflows and their scripts, and the shells in which completions are tested.
PACKAGES_shells := actionlint shellcheck zsh fish
SHELLS := .tools/shells/.installed

# The example holds a launch that fails, so status 1 is the expected answer.
demo: .venv/.product
	$(BIN)/warpgauge check examples/tour.cu || test $$? -eq 1

lint: lint-python lint-workflows

lint-python: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-workflows: $(SHELLS)
	PATH="$(abspath .tools/shells/bin):$$PATH" actionlint .github/workflows/*.yml

# Where PYTHONDONTWRITEBYTECODE is set, each new process would otherwise compile the edited modules again.
bytecode: .venv/.product
	$(BIN)/python -m compileall -q server

test: lint bytecode $(PROGRAMS) $(SHELLS)
	$(WITH_PROGRAMS) $(BIN)/pytest --numprocesses auto

# For daily work: it starts no editor, and needs nothing from conda-forge.
quick: lint-python bytecode
	$(BIN)/pytest --numprocesses auto -m quick

generated: vscode-settings
	$(BIN)/python tools/findings_table.py

bench: .venv/.dev bytecode $(PROGRAMS) .tools/torch/.installed
	$(WITH_PROGRAMS) CONDA_PREFIX=$(abspath .tools/torch) $(BIN)/python benchmarks/speed.py $(FILES)
	$(if $(FILES),,$(BIN)/python benchmarks/python_edits.py)

soak: .venv/.dev
	$(BIN)/python benchmarks/soak.py

# What a release publishes.
dist: vsix
	rm -f dist/*.whl
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

clean:
	rm -rf .venv .tools dist build

include $(wildcard clients/*.mk tests/*/*.mk)
