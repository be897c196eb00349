# The CUDA back end, compiled by g++ against an emulator of the runtime and cuBLAS. It needs the
# toolkit's headers. $(EMULATED) is laid out like $(BUILD), so its programs load the emulated library.
#
# tests/cuda/test_*.c use that library. tests/cuda/faults/test_*.cu test the emulator itself.

EMULATED := $(BUILD)/emulated
EMULATED_LIBRARY := $(EMULATED)/lib/rondo/librondo_cuda.so
EMULATED_PROGRAMS := $(PROGRAMS:$(BUILD)/%=$(EMULATED)/%)
CUDA_TESTS := $(sort $(basename $(wildcard tests/cuda/test_*.c tests/cuda/faults/test_*.cu)))

# An algorithm's tests/numeric/test_X.c runs here too, as tests/cuda/test_numeric_X.
CUDA_TESTS += $(patsubst tests/numeric/test_%.c,tests/cuda/test_numeric_%,\
    $(wildcard $(addprefix tests/numeric/test_,dqn*.c on_policy*.c off_policy*.c ops.c)))

# The emulator takes the sanitizers' hooks for its own checks, so the two cannot be combined.
CUDA_TESTS_SKIPPED := $(strip $(if $(filter no,$(CUDA)),CUDA=no,\
    $(if $(CUDA_HOME),$(if $(SANITIZE),this build is sanitized),no CUDA toolkit was found)))

EMULATOR_CXX ?= g++
EMULATOR_FLAGS = $(CUDA_CXXFLAGS) $(CUDA_HOST_FLAGS) -pthread \
    $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_INCLUDE))) \
    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags openblas))
DEVICE_SIDE := -x c++ -include tests/cuda/device_side.h -Wno-unknown-pragmas
INSTRUMENT := -fsanitize=thread,alignment,bounds --param=tsan-instrument-func-entry-exit=0
COMPILE_EMULATED = @mkdir -p $(@D) && echo "CXX  $(1)" && \
    $(EMULATOR_CXX) $(EMULATOR_FLAGS) -O2 -g1 -MMD -MP -c -o $@
LINK_EMULATED = @mkdir -p $(@D) && echo "LINK $@" && $(EMULATOR_CXX) -pthread -o $@ $^ -Wl,-z,relro \
    $(shell $(PKG_CONFIG) --libs openblas) -ldl

# These are linked first, so that they keep their own unchecked copies of shared inline functions.
EMULATOR_OBJECTS := $(patsubst %,$(BUILD)/obj/emulated/%.o,$(wildcard tests/cuda/emulator/*.cpp))

$(BUILD)/obj/emulated/%.cpp.o: %.cpp $(CUDA_STAMP)
	$(call COMPILE_EMULATED,$<) -fopenmp-simd $<
$(BUILD)/obj/emulated/%.cu.o: %.cu $(CUDA_STAMP)
	$(call COMPILE_EMULATED,$<) $(DEVICE_SIDE) $(INSTRUMENT) $<
$(BUILD)/obj/emulated/row_kernels.o: $(KERNEL_SOURCE) $(CUDA_STAMP)
	$(call COMPILE_EMULATED,$<) $(DEVICE_SIDE) $(INSTRUMENT) $<

$(EMULATED_LIBRARY): $(EMULATOR_OBJECTS) $(CUDA_C_SOURCES:%=$(BUILD)/obj/nvcc/%.o) \
    $(patsubst %,$(BUILD)/obj/emulated/%.o,$(CUDA_SOURCES) row_kernels)
	$(LINK_EMULATED) -shared -Wl,--no-undefined,-z,nodelete,-soname=$(@F)

$(EMULATED_PROGRAMS): $(EMULATED)/%: $(BUILD)/%
	@mkdir -p $(@D) && ln -f $< $@

.PHONY: emulated cuda-tests-skipped emulator-flags device-side-flags
emulated: $(if $(CUDA_TESTS_SKIPPED),,$(EMULATED_LIBRARY) $(EMULATED_PROGRAMS))
	@$(if $(CUDA_TESTS_SKIPPED),$(error there is no emulated build: $(CUDA_TESTS_SKIPPED)))

# For .ci/run and tools/make/lint.sh. The first prints why, or an empty line.
cuda-tests-skipped:
	@echo $(CUDA_TESTS_SKIPPED)
emulator-flags:
	@echo $(EMULATOR_FLAGS)
device-side-flags:
	@echo $(EMULATOR_FLAGS) $(DEVICE_SIDE)

# With this copy of process.c, the programs that a test starts are the emulated ones.
$(BUILD)/obj/emulated/process.o: tests/support/process.c
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -DBUILD_DIR='"$(abspath $(EMULATED))"' -MMD -MP -c -o $@ $<

$(BUILD)/lib/cuda_support.a: $(BUILD)/obj/emulated/process.o \
    $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out tests/cuda/test_%,$(wildcard tests/cuda/*.c)))

EMULATED_TEST_PARTS = $(call archives,cuda_support support $(USES_tools)) $(EMULATED_LIBRARY)
LINK_EMULATED_TEST = $(LINK) $(TEST_LIBS) -Wl,--disable-new-dtags,-rpath='$$ORIGIN/../lib/rondo'

$(EMULATED)/tests/test_%: $(BUILD)/obj/tests/cuda/test_%.o $(EMULATED_TEST_PARTS) | $(EMULATED_PROGRAMS)
	$(LINK_EMULATED_TEST)

$(EMULATED)/tests/test_numeric_%: $(BUILD)/obj/tests/numeric/test_%.o \
    $(BUILD)/obj/tests/cuda/numeric/device.o $(EMULATED_TEST_PARTS)
	$(LINK_EMULATED_TEST)

$(EMULATED)/tests/faults/test_%: $(EMULATOR_OBJECTS) $(BUILD)/obj/emulated/tests/cuda/faults/test_%.cu.o
	$(LINK_EMULATED) $(shell $(PKG_CONFIG) --libs cmocka)
