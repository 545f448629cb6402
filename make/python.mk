.PHONY: test-python test-python-versions lint-python bench-types

test: test-python
lint: lint-python
venv: .venv/.linked

# Lets .venv import the udfgate package from the checkout.
.venv/.linked: $(VENV)
	.venv/bin/python -c 'import site, sys; print(sys.argv[1], file=open(site.getsitepackages()[0] + "/udfgate.pth", "w"))' "$(CURDIR)/python"
	touch $@

test-python: build venv ## Run the Python tests, most of them through a real gateway
	.venv/bin/pytest --quiet

lint-python: venv ## Run ruff and mypy
	.venv/bin/ruff check
	.venv/bin/ruff format --diff --quiet
	.venv/bin/mypy

test-python-versions: build venv ## Run the Python tests on old and new Pythons and libraries
	.venv/bin/python python/tests/versions.py

bench-types: build venv ## Measure rows per second for each type, against a plain pyarrow loop
	.venv/bin/python bench/types/run.py
