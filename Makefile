PYTHON ?= python$(shell cat .python-version)
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test test-heavy test-wheel

demo: .venv/demo
	@.venv/bin/daypack pack "How is the storage fee for a late pickup calculated?" -C data/kb --budget 600

test: .venv/test
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/pytest -q

# Parity with sentence-transformers, OCR, the frameworks and the browser. Needs tesseract and chromium on PATH.
# They get an environment of their own, so that `make test` shows that the default install needs none of them.
test-heavy: .venv-heavy/test
	.venv-heavy/bin/pytest -q -m heavy

# The built wheel, installed outside the checkout.
test-wheel:
	PYTHON=$(PYTHON) .ci/wheel

.venv/bin/pip .venv-heavy/bin/pip:
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/demo: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install -q -e .
	@touch $@

.venv/test: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install -q -e '.[dev]'
	@touch $@

.venv-heavy/test: pyproject.toml | .venv-heavy/bin/pip
	.venv-heavy/bin/pip install -q -e '.[dev,heavy-test,transformers,unstructured,qdrant,llm,langchain,llamaindex]'
	@touch $@
