# Each target installs what it needs into .venv and .tools, and nowhere else.

PYTHON ?= python3
BIN := .venv/bin
UV := .tools/uv/bin/uv
INSTALL := $(UV) pip install --quiet
COMPILE := $(UV) pip compile --quiet --no-header --no-annotate $(if $(UPGRADE),--upgrade)

export SAM_CLI_TELEMETRY := 0

.PHONY: help run test lint soak bench pins
.DELETE_ON_ERROR:

help:
	@echo "make run     start a local stack and play the demo"
	@echo "make test    run the tests (ARGS='tests/emails -k intent' runs some)"
	@echo "make lint    check style, types, imports and the template"
	@echo "make soak    run the long simulation"
	@echo "make bench   run the benchmarks (QUICK=1 for a short run)"
	@echo "make pins    pin the dependencies of pyproject.toml (UPGRADE=1 for the newest)"

run: .venv/.run
	@$(BIN)/sendonce dev --demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: .venv/.dev .tools/ministack/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	.tools/ministack/bin/python .ci/transform.py template.yaml > .tools/transformed.json
	$(BIN)/cfn-lint template.yaml .tools/transformed.json

soak: .venv/.dev
	$(BIN)/python -m tests.simulation.soak $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(if $(filter 1,$(QUICK)),--quick) $(ARGS)

pins: $(UV)
	$(COMPILE) --universal --python-version 3.11 pyproject.toml --extra local --group dev -o requirements/dev.txt
	printf 'rich\ntyper\n' | $(COMPILE) --python-platform aarch64-manylinux_2_34 --python-version 3.13 \
		pyproject.toml --extra aws --excludes - --constraints requirements/dev.txt -o layers/core/requirements.txt
	for tool in ministack sam awslambdaric dbos; do \
		$(COMPILE) --universal --python-version 3.11 --group $$tool -o requirements/$$tool.txt || exit; done

$(UV):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sendonce needs Python 3.11 or newer. Name one: make PYTHON=python3.13 ...")'
	@echo "Installing uv into .tools/uv"
	@$(PYTHON) -m venv .tools/uv
	@.tools/uv/bin/pip install --quiet --quiet --disable-pip-version-check uv==0.14.0

$(BIN)/python: | $(UV)
	@$(UV) venv --quiet --python .tools/uv/bin/python .venv

.venv/.run: pyproject.toml requirements/dev.txt | $(BIN)/python $(UV)
	@echo "Installing Sendonce into .venv"
	@$(INSTALL) --python .venv --constraints requirements/dev.txt --editable '.[local]'
	@touch $@

.venv/.dev: pyproject.toml requirements/dev.txt | $(BIN)/python $(UV)
	@echo "Installing Sendonce and its development tools into .venv"
	@$(INSTALL) --python .venv --requirements requirements/dev.txt --editable '.[local]'
	@touch $@

# The tests ask for these as they need them: see tests/tools.py.
define install-tool
	@echo "Installing $* into $(@D)"
	@$(UV) venv --quiet --allow-existing --python "$(1)" $(@D)
	@$(INSTALL) --python $(@D) --exact --requirements $<
	@touch $@
endef

.tools/%/.installed: requirements/%.txt | $(UV)
	$(call install-tool,.tools/uv/bin/python)

# Those that run what `sam build` made need Lambda's version of Python.
.tools/%-3.13/.installed: requirements/%.txt | $(UV)
	$(call install-tool,$(PYTHON_3_13))
