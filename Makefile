PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo test lint base check-slurm check-installs check-crashes check-scale check-long_runs

install: $(READY)

$(READY): .python-version setup.cfg setup.py $(wildcard requirements/*.txt)
	@$(PYTHON) -c '' || { echo "This needs Python $(PYTHON_VERSION). Get it from python.org, or with \
	'uv python install $(PYTHON_VERSION)' or 'pyenv install $(PYTHON_VERSION)'. If it is elsewhere, \
	add PYTHON=/path/to/python to this command." >&2; exit 1; }
	@# An environment of another Python cannot be upgraded in place.
	$(PYTHON) -m venv $$(test -d .venv/lib/python$(PYTHON_VERSION) || echo --clear) .venv
	$(BIN)/python -m pip install -e '.[mm,review,tests]'
	touch $@

demo: $(READY)
	$(BIN)/python tools/demo.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

base: $(READY)
	$(BIN)/python tools/build_base.py

check-slurm check-installs check-scale check-long_runs: check-%: $(READY)
	$(BIN)/python -m pytest -o faulthandler_timeout=0 -m system tests/system/test_$*.py

check-crashes: $(READY)
	$(BIN)/python -m pytest -o faulthandler_timeout=0 -m '' tests/apis/test_crashes.py
