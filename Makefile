PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo test lint base check-slurm check-installs check-crashes check-scale

install: $(READY)

$(READY): setup.cfg setup.py $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c requirements/constraints.txt -e '.[mm,tests]'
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

check-slurm check-installs check-scale: check-%: $(READY)
	$(BIN)/python -m pytest -o faulthandler_timeout=0 -m system tests/system/test_$*.py

check-crashes: $(READY)
	$(BIN)/python -m pytest -o faulthandler_timeout=0 -m '' tests/apis/test_crashes.py
