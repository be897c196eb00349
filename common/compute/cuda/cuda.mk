# The CUDA back end: one library, built whenever nvcc is found. `make CUDA=no` leaves it out, and
# `make NVCC=/path/to/nvcc` picks a toolkit. `make CUDA_ARCHS="75 90"` builds for fewer cards.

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

CUDA_SOURCES := $(sort $(wildcard common/compute/cuda/*.cu))
KERNEL_HEADERS := $(call files_under,common learner tools,*_kernels.h)
KERNEL_SOURCE := $(BUILD)/gen/row_kernels.cu
CUDA_C_SOURCES := common/base/error.c common/base/text.c
CUDA_LIBRARY := $(BUILD)/lib/rondo/librondo_cuda.so

# For any compiler of those sources.
CUDA_CXXFLAGS := -std=c++17 -I.
CUDA_HOST_FLAGS := -fPIC -fvisibility=hidden $(ARITHMETIC) $(WARNINGS)

# The kernel headers make one source, so that a kernel can run several of them in one launch.
$(KERNEL_SOURCE): kernel-headers
	@mkdir -p $(@D) && printf '#include "%s"\n' $(KERNEL_HEADERS) common/compute/cuda/sequence.cuh \
	    > $@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }
.PHONY: kernel-headers

ifneq ($(CUDA_HOME),)
# The compiler's front end runs once for each virtual architecture, so most sources have one: the oldest
# that this toolkit serves (survey.cu refuses older cards). Cards newer than the list compile its PTX.
CUDA_KNOWN := $(shell $(NVCC) --list-gpu-code)
CUDA_ARCHS ?= 60 61 70 75 80 86 89 90 100 120
CUDA_CODES := $(filter $(CUDA_KNOWN),$(addprefix sm_,$(CUDA_ARCHS)))
CUDA_OLDEST := $(patsubst sm_%,compute_%,$(firstword $(CUDA_CODES)))
CUDA_TARGETS := -arch=$(CUDA_OLDEST) $(addprefix -code=,$(CUDA_CODES) $(CUDA_OLDEST))

# That would drop whatever needs a newer card, so these sources have architectures of their own, and
# open.cu keeps older cards from their kernels. Code for sm_80 also runs on sm_86 and sm_89.
TENSOR_SOURCES := common/compute/cuda/tile_kernels.cu
$(TENSOR_SOURCES:%=$(BUILD)/obj/nvcc/%.o): CUDA_TARGETS := -gencode=arch=compute_80,code=sm_80 \
    $(foreach code,$(filter sm_90 sm_100 sm_120,$(CUDA_CODES)) compute_90,-gencode=arch=compute_90,code=$(code))

# Without fused arithmetic of the compiler's own choosing, a row kernel gives the CPU's bits.
NVCC_FLAGS := $(CUDA_CXXFLAGS) -O3 --fmad=false -Wno-deprecated-gpu-targets \
    $(addprefix -Xcompiler=,$(CUDA_HOST_FLAGS)) \
    -Xptxas=--warn-on-spills $(if $(WERROR),-Werror=all-warnings -Xptxas=--warning-as-error)

CUDA_OBJECTS := $(patsubst %,$(BUILD)/obj/nvcc/%.o,$(CUDA_SOURCES) row_kernels $(CUDA_C_SOURCES))
COMPILE_CUDA = @mkdir -p $(@D) && echo "NVCC $(1)" && $(NVCC) $(NVCC_FLAGS) $(CUDA_TARGETS) -MMD -MP -c -o $@ $< \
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

$(BUILD)/obj/nvcc/row_kernels.o: $(KERNEL_SOURCE)
	$(call COMPILE_CUDA,$<)

# The runtime is linked in. cuBLAS is found by LD_LIBRARY_PATH, else in this toolkit, else by ld.so.
$(CUDA_LIBRARY): $(CUDA_OBJECTS)
	@mkdir -p $(@D) && echo "LINK $@" && $(CXX) -shared -pthread -o $@ $^ \
	    -L$(CUDA_LIB) -lcudart_static -lcublas -ldl -lrt -static-libstdc++ -static-libgcc \
	    -Wl,--exclude-libs=ALL,--no-undefined,--enable-new-dtags,-rpath=$(CUDA_LIB)

.PHONY: cuda cuda-toolkit
cuda: $(CUDA_LIBRARY)
endif
