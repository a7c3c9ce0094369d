# Each target makes its own virtual environment, so a fresh machine needs only Python 3.11+.
PYTHON ?= python3
EXTRAS ?= test
BIN = $(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test

demo: .venv-demo/installed
	.venv-demo/$(BIN)/wordfactor demo --out demo

test: .venv/installed-$(EXTRAS)
	.venv/$(BIN)/python -m pytest -q -n auto $(PYTEST_FLAGS)

.venv-demo/installed: setup.cfg
	$(PYTHON) -m venv .venv-demo
	.venv-demo/$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-$(EXTRAS): setup.cfg
	$(PYTHON) -m venv .venv
	.venv/$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@
