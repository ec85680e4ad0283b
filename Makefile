# The build is CMake's; see CMakePresets.json. Pass options as CMAKE_FLAGS=-DNAME=VALUE.
PYTHON ?= .venv/bin/python

.PHONY: all run test bench lint clean

all:
	@scripts/install-packages build
	cmake --preset default $(CMAKE_FLAGS)
	cmake --build --preset default

run: all
	build/ridge conv examples/images/coffee.png gaussian:15:3 -o build/blurred.png --explain
	@echo "Wrote build/blurred.png"

test:
	@scripts/install-packages build test
	cmake --preset test $(CMAKE_FLAGS)
	cmake --build --preset test
	ctest --preset test
	$(PYTHON) -m pytest

bench: all
	@scripts/install-packages bench
	$(PYTHON) -m bench $(BENCH_FLAGS)

lint:
	@scripts/install-packages build test bench lint
	scripts/lint

clean:
	rm -rf build
