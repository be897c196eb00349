# Each tests/**/test_*.c is a program. Those under tests/unit/PART link only what PART may use.

include tests/cuda/cuda_tests.mk
include tests/fuzz/fuzz.mk
include tests/manual/manual.mk

TEST_SOURCES := $(sort $(shell find tests -name 'test_*.c' -not -path 'tests/cuda/*' -not -path 'tests/python/*'))
# Learning to a score takes minutes under a sanitizer, and the system tests run the same code.
# Installing is the work of shell scripts. The other two start many runs that differ only in settings.
UNSANITIZED_TESTS := tests/learning/% tests/system/test_install \
    $(addprefix tests/system/test_,idle_settings starting_presets)
TESTS ?= $(CUDA_TESTS) $(filter-out $(if $(SANITIZE),$(UNSANITIZED_TESTS)),$(TEST_SOURCES:%.c=%))
SKIPPED_TESTS := $(if $(CUDA_TESTS_SKIPPED),$(filter tests/cuda/%,$(TESTS)))
TEST_PROGRAMS := $(patsubst $(BUILD)/tests/cuda/%,$(EMULATED)/tests/%,\
    $(addprefix $(BUILD)/,$(filter-out $(SKIPPED_TESTS),$(TESTS))))
TEST_LIBS = $(shell $(PKG_CONFIG) --libs cmocka) $(LIBS)

.PHONY: test test-python test-package test-sb3 test-slurm test-faults test-programs run-tests

test:
	@sh tools/make/packages.sh install build test
	@$(MAKE) run-tests

# One source makes a good plug-in, one with other dynamics, and three that must be refused.
PLUGINS := $(patsubst %,$(BUILD)/plugins/%/probe.so,good stale newer incomplete unnamed)
$(BUILD)/plugins/%/probe.so: tests/plugins/probe.c actor/env/env.h
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -DVARIANT_$* -shared -fPIC -o $@ $<

PLUGINS += $(BUILD)/plugins/faulty.so
$(BUILD)/plugins/faulty.so: tests/plugins/faulty.c actor/env/env.h
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -shared -fPIC -o $@ $<

test-programs: all $(PLUGINS) $(TEST_PROGRAMS)

run-tests: test-programs
	@$(if $(SKIPPED_TESTS),echo "The CUDA tests are skipped: $(CUDA_TESTS_SKIPPED)")
	@$(if $(TEST_PROGRAMS),sh tests/run.sh $(BUILD) $(TEST_PROGRAMS))

# Each restart writes a file and waits for the disk.
test-faults:
	@sh tools/make/packages.sh install build test
	@$(MAKE) $(BUILD)/tests/system/test_fault_schedules
	@[ ! -w /dev/shm ] || export TMPDIR=/dev/shm; SCHEDULES=20000 $(BUILD)/tests/system/test_fault_schedules

# These need Python's packages, and so are no part of `test`.
PYTHON_VENV ?= $(BUILD)/python-venv
PYTHON_TESTS ?= $(basename $(wildcard tests/python/test_*.c))

test-python:
	@sh tools/make/packages.sh install build test python opengl browser
	@$(MAKE) all $(addprefix $(BUILD)/,$(PYTHON_TESTS)) $(PYTHON_VENV)/pyvenv.cfg
	@. $(PYTHON_VENV)/bin/activate && PYTHONDONTWRITEBYTECODE=1 \
	    sh tests/run.sh $(BUILD) $(addprefix $(BUILD)/,$(PYTHON_TESTS))

# The tests start many interpreters, and each would compile the package and start BLAS threads.
PYTEST = python -m compileall -q $(BUILD)/python && \
    PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=$(abspath $(BUILD))/python \
    python -m pytest --quiet -p no:cacheprovider --numprocesses auto
# These need PyTorch, a download of gigabytes, and so have a target and an environment of their own.
SB3_TESTS ?= $(wildcard tests/package/test_sb3_*.py tests/package/test_torch_*.py)
SB3_VENV ?= $(BUILD)/sb3-venv
PACKAGE_TESTS ?= $(filter-out $(SB3_TESTS),$(wildcard tests/package/test_*.py))

test-package: python-package $(PYTHON_VENV)/pyvenv.cfg
	@. $(PYTHON_VENV)/bin/activate && $(PYTEST) $(PACKAGE_TESTS)

test-sb3: python-package $(SB3_VENV)/pyvenv.cfg
	@. $(SB3_VENV)/bin/activate && $(PYTEST) --no-skips $(SB3_TESTS)

test-slurm:
	@sh tools/make/packages.sh install build test python slurm
	@$(MAKE) all $(PYTHON_VENV)/pyvenv.cfg
	@PYTHON_VENV=$(abspath $(PYTHON_VENV)) sh tests/deploy/run.sh slurm $(BUILD) $(CASES)

$(BUILD)/python-venv/pyvenv.cfg: tests/python/requirements.txt
$(BUILD)/sb3-venv/pyvenv.cfg: tests/package/requirements-sb3.txt tests/python/requirements.txt
$(BUILD)/python-venv/pyvenv.cfg $(BUILD)/sb3-venv/pyvenv.cfg:
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check $(addprefix -r ,$^)

$(BUILD)/lib/support.a: $(call objects,tests/support)
$(BUILD)/obj/tests/%.o: CPPFLAGS += -DBUILD_DIR='"$(abspath $(BUILD))"' -DSOURCE_DIR='"$(CURDIR)"'

# These only start programs, so optimizing them would take longer than it saves.
$(BUILD)/obj/tests/system/%.o: override CFLAGS += -O0
$(BUILD)/obj/tests/python/%.o: override CFLAGS += -O0

$(BUILD)/obj/tests/unit/compute/%.o: CPPFLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags openblas))
$(BUILD)/tests/unit/compute/%: TEST_LIBS += $(shell $(PKG_CONFIG) --libs openblas)

define test_rule
$(BUILD)/tests/$(1)/%: $(BUILD)/obj/tests/$(1)/%.o $(call archives,support $(USES_$(2)))
	$$(LINK) $$(TEST_LIBS)
endef
$(foreach part,base config compute model policy wire env actor learner tools,$(eval $(call test_rule,unit/$(part),$(part))))
$(foreach kind,numeric learning system python reference,$(eval $(call test_rule,$(kind),tools)))
$(BUILD)/tests/system/test_serial: | $(BUILD)/tests/reference/serial

include tests/compatibility/compatibility.mk
