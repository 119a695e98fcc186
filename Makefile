PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo test lint

install: $(READY)

# mmengine asks for the desktop build of OpenCV, which does not import on a server without libGL.
# The headless contrib build replaces it, and brings Selective Search.
$(READY): setup.cfg $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c requirements/constraints.txt -e '.[mm,tests]'
	$(BIN)/python -m pip uninstall -y opencv-python opencv-contrib-python-headless
	$(BIN)/python -m pip install opencv-contrib-python-headless
	touch $@

demo: $(READY)
	$(BIN)/python tools/demo.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/python -m pytest
