# make fuzz [SECONDS=300] [RUNS=N] [TARGETS="wire config"]
# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target. RUNS asks for a seeded run from the seeds alone.

SECONDS ?= 300
TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_BUILD ?= build/fuzz
FUZZ_COMPUTE ?= $(BUILD)/lib/compute.a
FUZZ_CFLAGS := -O1 -gline-tables-only
FUZZ_HOOKS := tests/fuzz/driver.c tests/fuzz/mutator.c
FUZZ_SHARED := $(filter-out tests/fuzz/fuzz_% $(FUZZ_HOOKS),$(wildcard tests/fuzz/*.c))

.PHONY: fuzz fuzzers

fuzz:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CUDA=no SANITIZE=address,undefined \
	    CFLAGS='$(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link' fuzzers
	@sh tests/fuzz/run.sh $(FUZZ_BUILD) $(if $(RUNS),runs $(RUNS),seconds $(SECONDS)) $(TARGETS)

fuzzers: $(TARGETS:%=$(BUILD)/fuzzers/%)

# The matrix products parse nothing, and counting their loops would take most of the time.
ifneq ($(filter fuzzers,$(MAKECMDGOALS)),)
$(BUILD)/obj/common/compute/%.o: override CFLAGS := $(FUZZ_CFLAGS)
endif

$(BUILD)/lib/fuzz.a: $(patsubst %.c,$(BUILD)/obj/%.o,$(FUZZ_SHARED) \
    $(addprefix tests/support/,testing.c training.c device.c scripted_env.c archives.c candle_layouts.c \
    pictures.c))

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(FUZZ_HOOKS:%.c=$(BUILD)/obj/%.o) \
    $(patsubst %/compute.a,$(FUZZ_COMPUTE),$(call archives,fuzz learner $(USES_actor)))
	$(LINK) -fsanitize=fuzzer $(TEST_LIBS)
