# The CUDA back end: one library, built whenever nvcc is found. `make CUDA=no` leaves it out, and
# `make NVCC=/path/to/nvcc` picks a toolkit.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc /opt/cuda/bin/nvcc))
override CUDA_HOME := $(if $(filter no,$(CUDA)),,$(patsubst %/bin/nvcc,%,$(realpath $(shell command -v $(NVCC) :))))

# Each kernel header is compiled on its own, as CUDA, and adds its kernels to the library.
CUDA_SOURCES := $(sort $(wildcard common/compute/cuda/*.cu))
KERNEL_HEADERS := $(sort $(wildcard $(addsuffix *_kernels.h,common/*/ learner/ learner/*/)))
CUDA_C_SOURCES := common/base/error.c common/base/text.c
CUDA_LIBRARY := $(BUILD)/lib/rondo/librondo_cuda.so

# For any compiler of those sources.
CUDA_CXXFLAGS := -std=c++17 -I.
CUDA_HOST_FLAGS := -fPIC -fvisibility=hidden $(ARITHMETIC) $(WARNINGS)

ifneq ($(CUDA_HOME),)
# NVIDIA's installer, conda and Debian each have a layout of their own.
cuda_directory = $(patsubst %/,%,$(dir $(firstword $(wildcard $(addprefix $(CUDA_HOME)/,$(1))))))
CUDA_INCLUDE := $(call cuda_directory,include/cuda_runtime.h targets/*/include/cuda_runtime.h)
CUDA_LIB := $(call cuda_directory,$(addsuffix /libcublas.so,lib64 lib targets/*/lib lib/*-linux-gnu))

# The compiler's front end runs once for each virtual architecture, so there is only one: the oldest
# that this toolkit serves (open.cu refuses older cards). Cards newer than the list compile its PTX.
CUDA_KNOWN := $(shell $(NVCC) --list-gpu-code)
CUDA_CODES := $(filter $(CUDA_KNOWN),$(addprefix sm_,60 61 70 75 80 86 89 90 100 120))
CUDA_OLDEST := $(patsubst sm_%,compute_%,$(firstword $(CUDA_CODES)))

# Without fused arithmetic of the compiler's own choosing, a row kernel gives the CPU's bits.
NVCC_FLAGS := $(CUDA_CXXFLAGS) -O3 --fmad=false -arch=$(CUDA_OLDEST) -Wno-deprecated-gpu-targets \
    $(addprefix -code=,$(CUDA_CODES) $(CUDA_OLDEST)) $(addprefix -Xcompiler=,$(CUDA_HOST_FLAGS)) \
    -Xptxas=--warn-on-spills $(if $(WERROR),-Werror=all-warnings -Xptxas=--warning-as-error)

CUDA_OBJECTS := $(patsubst %,$(BUILD)/obj/nvcc/%.o,$(CUDA_SOURCES) $(KERNEL_HEADERS) $(CUDA_C_SOURCES))

$(BUILD)/obj/nvcc/%.c.o: %.c
	@mkdir -p $(@D) && $(CC) -std=c11 -O2 -I. -D_GNU_SOURCE $(CUDA_HOST_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/nvcc/%.o: %
	@mkdir -p $(@D) && echo "NVCC $<" && $(NVCC) $(NVCC_FLAGS) -MMD -MP -x cu -c -o $@ $<

# The runtime is linked in. cuBLAS is found by LD_LIBRARY_PATH, else in this toolkit, else by ld.so.
$(CUDA_LIBRARY): $(CUDA_OBJECTS)
	@mkdir -p $(@D) && echo "LINK $@" && $(CXX) -shared -pthread -o $@ $^ \
	    -L$(CUDA_LIB) -lcudart_static -lcublas -ldl -lrt -static-libstdc++ -static-libgcc \
	    -Wl,--exclude-libs=ALL,--no-undefined,--enable-new-dtags,-rpath=$(CUDA_LIB)

.PHONY: cuda
cuda: $(CUDA_LIBRARY)
endif
