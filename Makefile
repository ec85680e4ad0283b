# The build is CMake's; see CMakePresets.json. Pass options as CMAKE_FLAGS=-DNAME=VALUE.
PYTHON ?= $(CURDIR)/.venv/bin/python

.PHONY: all run test test-all bench lint wheel windows dist clean

all:
	@scripts/install-packages build
	cmake --preset default $(CMAKE_FLAGS)
	cmake --build --preset default

run: all
	build/ridge conv examples/images/coffee.png gaussian:15:3 -o build/blurred.png --explain
	@echo "Wrote build/blurred.png"

test:
	@scripts/install-packages build test python octave
	cmake --preset test $(CMAKE_FLAGS)
	cmake --build --preset test
	ctest --preset test
	$(PYTHON) -m pytest -n auto

test-all:
	.ci/run --all

bench:
	@scripts/install-packages build bench python
	cmake --preset default -DRIDGE_PYTHON=ON -DPython_EXECUTABLE=$$(which $(PYTHON)) $(CMAKE_FLAGS)
	cmake --build --preset default
	PYTHONPATH=build/python $(PYTHON) -m bench $(BENCH_FLAGS)

lint:
	@scripts/install-packages build test python octave bench lint
	scripts/lint $(LINT_FLAGS)

wheel:
	@scripts/install-packages dist
	scripts/build-dist linux-64 sdist wheel

windows:
	scripts/build-dist win-64 wheel archive

dist: windows
	@scripts/install-packages dist
	scripts/build-dist linux-64 sdist wheel archive

clean:
	rm -rf build dist
