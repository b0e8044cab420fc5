PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
# Installs compile nothing, so Python must keep what it compiles, or every start would take seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run kernels test bounds lint bench constraints

run: .venv/has-service
	$(BIN)/cart serve --demo

kernels: .venv/has-test
	$(BIN)/python -c "import cart_engine; cart_engine.warm_up()"

test: kernels
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

# Kernels check no index, unless they are compiled like this.
bounds: .venv/has-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -c "import cart_engine; cart_engine.warm_up()"
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --maxprocesses 4 tests/engine

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is the folder of public tables; docs/performance.md lists them and what else this needs.
bench: .venv/has-test .venv-peers/ready .venv-servers/ready .venv-monitors/ready
	$(if $(DATA),,$(error Give the folder of tables: make bench DATA=FOLDER))
	for part in scaling latency "latency --record" recording registry pages; do $(BIN)/python -m benchmarks.$$part || exit; done
	for part in trees forests artifacts prediction frames explanations steps serving features reading monitoring "forests --defaults"; do \
		$(BIN)/python -m benchmarks.$$part --data $(DATA) || exit; \
	done
	.venv-peers/bin/python benchmarks/collection.py build/collection
	for part in quality missing; do $(BIN)/python -m benchmarks.$$part --data build/collection || exit; done

# Pin every dependency at its newest version.
constraints:
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/pip install --quiet '.[test,lint,fuzz]'
	.venv-pins/bin/pip list --format freeze --exclude cart-service --exclude pip --exclude setuptools > constraints.txt
	rm -r .venv-pins

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-service: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@

# Peers live apart from the product, and from one another where their pins conflict.
.venv-%/ready: requirements/%.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@
