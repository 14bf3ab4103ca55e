# Every target sets up what it needs in .venv. It takes Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

HOME_ASSISTANT := $(CURDIR)/.home-assistant

.PHONY: demo test lint bench home-assistant s3-server

demo: .venv/has-product
	$(BIN)/hearthflow demo

test: .venv/has-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-peers
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/wide.py
	$(BIN)/python benchmarks/readers.py
	$(BIN)/python benchmarks/sound.py
	$(BIN)/python benchmarks/operators.py
	$(BIN)/python benchmarks/rooms.py
	$(BIN)/python benchmarks/occupancy.py
	$(BIN)/python benchmarks/occupancy_models.py
	$(BIN)/python benchmarks/papers.py
	$(BIN)/python benchmarks/live.py
	$(BIN)/python benchmarks/mqtt.py
	$(BIN)/python benchmarks/kills.py
	$(BIN)/python benchmarks/live_page.py
	$(BIN)/python benchmarks/fleet.py
	$(BIN)/python benchmarks/fleet_live.py
	$(BIN)/python benchmarks/report.py

# The real one that some tests start. It needs a Python of its own, which micromamba fetches.
home-assistant: .home-assistant/ready

.home-assistant/ready: tests/home_assistant/requirements.txt
	rm -rf "$(HOME_ASSISTANT)"
	micromamba create --yes --quiet --prefix "$(HOME_ASSISTANT)" --override-channels --channel conda-forge python=3.14.8 pip
	"$(HOME_ASSISTANT)/bin/python" -m pip install --quiet --no-compile --requirement $<
	@touch $@

# SeaweedFS, which the fleet's tests start as their S3.
s3-server: .s3-server/bin/weed

.s3-server/bin/weed:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.s3-server" --override-channels --channel conda-forge seaweedfs=4.18

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@
