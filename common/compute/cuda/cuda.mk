# The CUDA back end: one library, built whenever nvcc is found. `make CUDA=no` leaves it out, and
# `make NVCC=/path/to/nvcc` picks a toolkit.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc /opt/cuda/bin/nvcc))
override CUDA_HOME := $(if $(filter no,$(CUDA)),,$(patsubst %/bin/nvcc,%,$(realpath $(shell command -v '$(NVCC)'))))

# NVIDIA's installer, conda and Debian each have a layout of their own.
cuda_directory = $(patsubst %/,%,$(dir $(firstword $(wildcard $(addprefix $(CUDA_HOME)/,$(1))))))

# A toolkit that cannot serve must not stop those who want the CPU.
ifneq ($(CUDA_HOME),)
CUDA_RELEASE := $(shell $(NVCC) --version | sed -n 's/.*release \([0-9.]*\).*/\1/p')
CUDA_INCLUDE := $(call cuda_directory,include/cuda_runtime.h targets/*/include/cuda_runtime.h)
CUDA_LIB := $(call cuda_directory,$(addsuffix /libcublas.so,lib64 lib targets/*/lib lib/*-linux-gnu))
ifeq ($(and $(CUDA_LIB),$(filter-out 9.% 10.% 11.%,$(CUDA_RELEASE))),)
$(warning no CUDA back end: it needs CUDA 12 or later with cuBLAS, and $(CUDA_HOME) has \
    CUDA $(CUDA_RELEASE)$(if $(CUDA_LIB),, without cuBLAS))
override CUDA_HOME :=
endif
endif

# Each kernel header is compiled on its own, as CUDA, and adds its kernels to the library.
CUDA_SOURCES := $(sort $(wildcard common/compute/cuda/*.cu))
KERNEL_HEADERS := $(sort $(wildcard $(addsuffix *_kernels.h,common/*/ learner/ learner/*/ tools/*/)))
KERNEL_SOURCES := $(KERNEL_HEADERS:%.h=$(BUILD)/gen/%.cu)
CUDA_C_SOURCES := common/base/error.c common/base/text.c
CUDA_LIBRARY := $(BUILD)/lib/rondo/librondo_cuda.so

# For any compiler of those sources.
CUDA_CXXFLAGS := -std=c++17 -I.
CUDA_HOST_FLAGS := -fPIC -fvisibility=hidden $(ARITHMETIC) $(WARNINGS)

# Compilers warn of `#pragma once` in a main file, so each header gets a source of one line.
$(KERNEL_SOURCES): $(BUILD)/gen/%.cu:
	@mkdir -p $(@D) && echo '#include "$*.h"' > $@

ifneq ($(CUDA_HOME),)
# The compiler's front end runs once for each virtual architecture, so there is only one: the oldest
# that this toolkit serves (survey.cu refuses older cards). Cards newer than the list compile its PTX.
CUDA_KNOWN := $(shell $(NVCC) --list-gpu-code)
CUDA_CODES := $(filter $(CUDA_KNOWN),$(addprefix sm_,60 61 70 75 80 86 89 90 100 120))
CUDA_OLDEST := $(patsubst sm_%,compute_%,$(firstword $(CUDA_CODES)))

# Without fused arithmetic of the compiler's own choosing, a row kernel gives the CPU's bits.
NVCC_FLAGS := $(CUDA_CXXFLAGS) -O3 --fmad=false -arch=$(CUDA_OLDEST) -Wno-deprecated-gpu-targets \
    $(addprefix -code=,$(CUDA_CODES) $(CUDA_OLDEST)) $(addprefix -Xcompiler=,$(CUDA_HOST_FLAGS)) \
    -Xptxas=--warn-on-spills $(if $(WERROR),-Werror=all-warnings -Xptxas=--warning-as-error)

CUDA_OBJECTS := $(patsubst %,$(BUILD)/obj/nvcc/%.o,$(CUDA_SOURCES) $(KERNEL_HEADERS) $(CUDA_C_SOURCES))
COMPILE_CUDA = @mkdir -p $(@D) && echo "NVCC $(1)" && $(NVCC) $(NVCC_FLAGS) -MMD -MP -c -o $@ $< \
    || { echo "nvcc failed; make CUDA=no builds for the CPU alone" >&2; false; }

# Objects of two toolkits must not be mixed, so they depend on a file that names the one in use.
CUDA_STAMP := $(BUILD)/obj/nvcc/toolkit
$(CUDA_OBJECTS): $(CUDA_STAMP)
$(CUDA_STAMP): cuda-toolkit
	@mkdir -p $(@D) && now='$(CUDA_HOME) $(CUDA_RELEASE)' && \
	    { [ "$$(cat $@ 2>/dev/null)" = "$$now" ] || echo "$$now" > $@; }

$(BUILD)/obj/nvcc/%.c.o: %.c
	@mkdir -p $(@D) && $(CC) -std=c11 -O2 -I. -D_GNU_SOURCE $(CUDA_HOST_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/nvcc/%.cu.o: %.cu
	$(call COMPILE_CUDA,$<)

$(BUILD)/obj/nvcc/%.h.o: $(BUILD)/gen/%.cu
	$(call COMPILE_CUDA,$*.h)

# The runtime is linked in. cuBLAS is found by LD_LIBRARY_PATH, else in this toolkit, else by ld.so.
$(CUDA_LIBRARY): $(CUDA_OBJECTS)
	@mkdir -p $(@D) && echo "LINK $@" && $(CXX) -shared -pthread -o $@ $^ \
	    -L$(CUDA_LIB) -lcudart_static -lcublas -ldl -lrt -static-libstdc++ -static-libgcc \
	    -Wl,--exclude-libs=ALL,--no-undefined,--enable-new-dtags,-rpath=$(CUDA_LIB)

.PHONY: cuda cuda-toolkit
cuda: $(CUDA_LIBRARY)
endif
