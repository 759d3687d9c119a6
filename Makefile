# The everyday commands. Each installs the packages it lacks (packages.txt); CMake does the building.
JOBS ?= $(shell nproc)
PYTHON = /usr/bin/python3
INSTALL = scripts/install-packages
BUILD = cmake --build build -j $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all package demo test test-real test-sanitized bench lint fuzz clean

all:
	@$(INSTALL) build
	@cmake -S . -B build --log-level=WARNING
	@$(BUILD)

package: all
	@$(INSTALL) package
	@$(BUILD) --target package

demo: all
	@$(INSTALL) workloads
	@scripts/demo build

test: all
	@$(INSTALL) workloads package test
	@$(BUILD) --target tests
	ctest --test-dir build -j $(JOBS) --output-on-failure $(ARGS)

test-real: all
	@$(INSTALL) workloads test real
	@$(BUILD) --target tests
	FOOTFALL_REPEAT=20 $(PYTHON) -m pytest -v tests/real tests/e2e/test_programs.py \
	    tests/e2e/test_transparency.py tests/e2e/test_oracle.py tests/e2e/test_replay.py $(ARGS)
	$(if $(ARGS),,scripts/test-sanitized all)

test-sanitized: all
	@$(INSTALL) workloads test
	scripts/test-sanitized quick

bench: all
	@$(INSTALL) workloads bench
	@$(BUILD) --target bench_tools
	$(PYTHON) bench/run.py $(ARGS)

lint: all
	@$(INSTALL) test lint
	scripts/lint

FUZZ_SECONDS ?= 120
fuzz: all
	@$(INSTALL) fuzz
	scripts/fuzz $(FUZZ_SECONDS) $(ARGS)

clean:
	rm -rf build build-sanitized build-fuzz build-python
