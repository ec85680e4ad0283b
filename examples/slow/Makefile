# make -C examples/slow builds the programs into build/slow, after make has built Ridgeline.
BUILD = ../../build
ARCH = native
NVCC = nvcc -O3 -std=c++17 -arch=$(ARCH) -I../../include
INSIDE = $(wildcard inside/*.cu)

all: $(patsubst %.cu,$(BUILD)/slow/%,$(wildcard *.cu)) $(BUILD)/slow/inside $(BUILD)/slow/inside_debug

$(BUILD)/slow/%: %.cu example.cuh
	@mkdir -p $(@D)
	$(NVCC) -lineinfo -o $@ $< -L$(BUILD) -lridgeline -Xlinker -rpath=$(abspath $(BUILD))

$(BUILD)/slow/inside: $(INSIDE) inside/cases.cuh example.cuh
	@mkdir -p $(@D)
	$(NVCC) -lineinfo -o $@ $(INSIDE) -lcublas

$(BUILD)/slow/inside_debug: $(INSIDE) inside/cases.cuh example.cuh
	@mkdir -p $(@D)
	$(NVCC) -G -o $@ $(INSIDE) -lcublas
