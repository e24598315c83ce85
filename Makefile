PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL = -m pip install --quiet --disable-pip-version-check

.PHONY: demo test check lock

# The example has a bug, so pytest's exit code 1 is what the demo expects.
demo: .venv-demo/ready
	cd examples/shop && { ../../.venv-demo/$(BIN)/python -m pytest --fedrak --fedrak-top=4 -q --tb=line; test $$? -eq 1; }

test: .venv/ready
	.venv/$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=8 --dist=loadfile

check: .venv/ready
	.venv/$(BIN)/ruff check .
	.venv/$(BIN)/ruff format --check .
	.venv/$(BIN)/mypy
	.venv/$(BIN)/lint-imports

lock:
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/$(BIN)/python $(INSTALL) -e ".[all]" -r requirements/dev.txt
	.venv-lock/$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu//' > requirements/lock.txt

.venv-demo/ready: pyproject.toml requirements/lock.txt
	$(PYTHON) -m venv .venv-demo
	.venv-demo/$(BIN)/python $(INSTALL) -c requirements/lock.txt -e .
	touch $@

.venv/ready: pyproject.toml $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	.venv/$(BIN)/python $(INSTALL) -c requirements/lock.txt -e ".[all]" -r requirements/dev.txt
	touch $@
