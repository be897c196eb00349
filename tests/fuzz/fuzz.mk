# make fuzz [SECONDS=300] [RUNS=N] [TARGETS="wire config"]
# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target. RUNS asks for a seeded run from the seeds alone.

SECONDS ?= 300
TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_BUILD ?= build/fuzz
FUZZ_CFLAGS := -O1 -gline-tables-only
FUZZ_HOOKS := tests/fuzz/driver.c tests/fuzz/mutator.c
FUZZ_SHARED := $(filter-out tests/fuzz/fuzz_% $(FUZZ_HOOKS),$(wildcard tests/fuzz/*.c))

.PHONY: fuzz fuzz-programs fuzzers

fuzz: fuzz-programs
	@sh tests/fuzz/run.sh $(FUZZ_BUILD) $(if $(RUNS),runs $(RUNS),seconds $(SECONDS)) $(TARGETS)

fuzz-programs:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CUDA=no SANITIZE=address,undefined \
	    CFLAGS='$(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link' fuzzers

fuzzers: $(TARGETS:%=$(BUILD)/fuzzers/%)

# The arithmetic parses nothing, and counting its loops would take most of the time. It is also most
# of a build, so FUZZ_REUSE may name one with the same sanitizers to take it from.
FUZZ_UNCOUNTED := $(call objects,common/compute common/optim learner/algo learner/parts)
ifneq ($(filter fuzzers,$(MAKECMDGOALS)),)
$(FUZZ_UNCOUNTED): override CFLAGS := $(FUZZ_CFLAGS)
ifneq ($(FUZZ_REUSE),)
$(FUZZ_UNCOUNTED): $(BUILD)/%: $(FUZZ_REUSE)/%
	@mkdir -p $(@D) && cp $< $@
endif
endif

# The tools' readers, and what they call. All of the tools would take long to build.
FUZZ_TOOLS := $(patsubst %,tools/%.c,chart/chart chart/estimates compare/run_groups \
    compare/seed_curves launch/child launch/streams picture/picture play/typed_move \
    envs/trading/walk/schedule envs/trading/walk/walk_definition \
    jobs/job_output jobs/kept_arguments jobs/packing jobs/seed_scores jobs/slurm jobs/store \
    stats/comparison stats/ranks stats/summary \
    sweep/definition sweep/result sweep/scoring sweep/space sweep/sweep_files)

$(BUILD)/lib/fuzz.a: $(patsubst %.c,$(BUILD)/obj/%.o,$(FUZZ_SHARED) $(FUZZ_TOOLS) \
    $(addprefix tests/support/,testing.c training.c device.c scripted_env.c archives.c candle_layouts.c \
    pictures.c))

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(FUZZ_HOOKS:%.c=$(BUILD)/obj/%.o) \
    $(call archives,fuzz learner $(USES_actor))
	$(LINK) -fsanitize=fuzzer $(TEST_LIBS)
