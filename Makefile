# Each target makes its own virtual environment, so a fresh machine needs only Python 3.11+.
PYTHON ?= python3
EXTRAS ?= test
BIN = $(if $(filter Windows_NT,$(OS)),Scripts,bin)
CATALOGUE = wordfactor/locale/zh/LC_MESSAGES/wordfactor

.PHONY: demo test docs serve messages

demo: .venv-demo/installed
	.venv-demo/$(BIN)/wordfactor demo --out demo

test: .venv/installed-$(EXTRAS)
	.venv/$(BIN)/python -m pytest -q -n auto $(PYTEST_FLAGS)

# The manual, in site/. A broken link stops the build.
docs: .venv/installed-docs
	.venv/$(BIN)/zensical build --clean --strict

# The manual at http://localhost:8000, with its search.
serve: .venv/installed-docs
	.venv/$(BIN)/zensical serve

# Bring the Chinese catalogue up to date with the source, and compile it. `pybabel compile` would
# take "95% interval" for a placeholder; the tests check ours.
messages: .venv/installed-$(EXTRAS)
	.venv/$(BIN)/pybabel -q extract --no-location --sort-output --project wordfactor -o .venv/messages.pot wordfactor
	.venv/$(BIN)/pybabel -q update -N --ignore-obsolete --ignore-pot-creation-date -D wordfactor -d wordfactor/locale -i .venv/messages.pot
	.venv/$(BIN)/python -c "import sys; from babel.messages import mofile, pofile; mofile.write_mo(sys.stdout.buffer, pofile.read_po(sys.stdin.buffer))" < $(CATALOGUE).po > $(CATALOGUE).mo

.venv-demo/installed: setup.cfg
	$(PYTHON) -m venv .venv-demo
	.venv-demo/$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: setup.cfg
	$(PYTHON) -m venv .venv
	.venv/$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
