PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# The stamps name the Python, so that another one installs again.
INSTALLED := .venv/installed-$(shell $(PYTHON) -c "import sys; print(*sys.version_info[:2], sep='.')")

.PHONY: run dev test test-all lint

run: $(INSTALLED)
	$(BIN)/python app.py

dev: $(INSTALLED)-dev

test: dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not download"

test-all: dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml
	$(PYTHON) scripts/install.py
	@touch $@

$(INSTALLED)-dev: pyproject.toml
	$(PYTHON) scripts/install.py dev
	@touch $@ $(INSTALLED)
