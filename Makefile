PYTHON ?= python3
BIN := .venv/bin

.PHONY: install conformance conformance-kind test selfcheck recordings bench soak check-action lint protocol

install: .venv/.installed

.venv/.installed: pyproject.toml ci/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed; set PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement ci/requirements.txt --editable '.[kind]'
	touch $@

conformance: install
	$(BIN)/pytest -m conformance

conformance-kind: install
	ci/with-kind $(BIN)/pytest -m conformance

test: install
	$(BIN)/pytest tests -n4 --dist=loadfile --durations=15

selfcheck: install
	$(BIN)/spurconform selfcheck

# Renews what tests/test_recordings.py judges. It replaces only the folders of the reference and its mutants.
recordings: install
	$(BIN)/spurconform selfcheck --spur-profile=operator --spur-report=build/selfcheck
	for build in build/selfcheck/*/; do \
	  rm -rf tests/recordings/$$(basename $$build) && cp -r $$build/recordings tests/recordings/$$(basename $$build); \
	done

bench: install
	$(BIN)/python ci/bench/side_by_side.py
ifneq ($(RUNS),0)
	$(BIN)/python ci/bench $(RUNS)
	ci/with-kind $(BIN)/python ci/bench $(RUNS)
endif

soak: install
	$(BIN)/python ci/stall-soak
	ci/soak

check-action: install
	$(BIN)/python ci/act/check $(CASES)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run after editing a .proto file.
protocol: install
	cd pytest_spurconform/protocol && for proto in *.proto; do \
	  ../../$(BIN)/python -m grpc_tools.protoc -I. --include_imports --descriptor_set_out=$${proto%.proto}.pb $$proto; \
	done
