# make          builds learner, actor and rondo into build/bin; installs nothing
# make demo     installs missing packages, builds, and trains Snake
# make test     installs missing packages, builds, and runs the tests
# make test-python  tests the Python bridge against the real packages, in a virtual environment
# make test-package tests the Python package there
# make test-sb3     compares the package with Stable-Baselines3 and PyTorch, which it installs
# make test-manual  runs the manual's commands there too, and checks its links
# make test-slurm   as root, runs the cluster jobs under a Slurm that it installs and starts
# make test-faults  checks that 20,000 simulated schedules of faults each equal a serial run
# make gpu      installs missing packages, finds the CUDA toolkit, builds, and checks the GPU
# make fuzz     runs each libFuzzer target for 5 minutes; needs clang
# make bench    installs other trainers under build/peers, and races Rondo against them
# make readme   makes the README's table of speeds from docs/benchmarks.md
# make bench-feed  shows how busy the GPU presets keep a device that only sleeps
# make scores   trains every quick preset on five seeds, and prints the scores beside their references
# make install  installs under PREFIX (/usr/local); also make uninstall, and make deb for a package
# make wheel    packs the Python package with the programs; make test-wheel installs and tries it
# make dist     packs the programs and their libraries, for a host where nothing can be installed
#
# A variant gets a directory of its own: make BUILD=build/asan SANITIZE=address,undefined

BUILD ?= build
CFLAGS ?= -O3 -g
PKG_CONFIG ?= pkg-config
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-print-directory

# Results must not depend on the compiler's choices, so it may not fuse or reorder arithmetic.
ARITHMETIC := -ffp-contract=off -fno-math-errno -fno-trapping-math
WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-DSANITIZED -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
PACKAGES := libzmq libprotobuf-c libzstd jansson libxxhash zlib libpng libmicrohttpd
INCLUDES := -I. -I$(BUILD)/gen -D_GNU_SOURCE \
    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
ALL_CFLAGS = -std=c11 -pthread $(ARITHMETIC) $(WARNINGS) $(SANITIZER) $(INCLUDES) $(CPPFLAGS) $(CFLAGS)
LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -lgif \
    -lzip -lcsv -luchardet -lm -ldl
LINK = @mkdir -p $(@D) && echo "LINK $@" && $(CC) -pthread $(SANITIZER) $(CFLAGS) $(LDFLAGS) -o $@ $^

# The files that match $(2), and the objects, in the folders $(1) and in all below them.
files_under = $(sort $(foreach folder,$(1),$(wildcard $(folder)/$(2)) $(call files_under,$(patsubst %/.,%,$(wildcard $(folder)/*/.)),$(2))))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %/main.c,$(call files_under,$(1),*.c)))
archives = $(patsubst %,$(BUILD)/lib/%.a,$(1))

.PHONY: all demo gpu dist clean compile-flags
.DELETE_ON_ERROR:

PROGRAMS := $(addprefix $(BUILD)/bin/,learner actor rondo)
all: $(PROGRAMS) $(BUILD)/include/rondo/env.h

# Each part, and what it may use. Linking in this order keeps the dependencies one-way.
USES_base := base
USES_compute := compute $(USES_base)
USES_config := config $(USES_base)
USES_model := model optim config $(USES_compute)
USES_policy := policy data $(USES_model)
USES_wire := wire $(USES_base)
USES_env := env $(USES_config)
USES_actor := actor env wire $(USES_policy)
USES_learner := learner wire $(USES_policy)
USES_tools := tools learner $(USES_actor)

# The CPU back end takes longest to compile, so the programs share its objects with librondo_policy.so.
shared = $(if $(SANITIZE),$(1),$(subst /obj/common/compute/cpu/,/obj/pic/common/compute/cpu/,$(1)))
$(foreach part,$(notdir $(wildcard common/*)),$(eval $(BUILD)/lib/$(part).a: $(call shared,$(call objects,common/$(part)))))
$(BUILD)/lib/wire.a: $(BUILD)/gen/proto/wire.pb-c.o
$(BUILD)/lib/env.a: $(call objects,actor/env) $(BUILD)/gen/python_sources.o
$(BUILD)/lib/actor.a: $(filter-out $(BUILD)/obj/actor/env/%,$(call objects,actor))
$(BUILD)/lib/learner.a: $(call objects,learner) $(BUILD)/gen/presets.o $(BUILD)/gen/page_sources.o \
    $(BUILD)/gen/proto/tensorboard.pb-c.o
$(BUILD)/lib/tools.a: $(filter-out $(BUILD)/obj/tools/bench/feed/%,$(call objects,tools)) \
    $(BUILD)/gen/proto/onnx.pb-c.o $(BUILD)/gen/torch_sources.o

$(BUILD)/bin/learner: $(BUILD)/obj/learner/main.o $(call archives,$(USES_learner))
	$(LINK) $(LIBS)
$(BUILD)/bin/actor: $(BUILD)/obj/actor/main.o $(call archives,$(USES_actor))
	$(LINK) $(LIBS)
$(BUILD)/bin/rondo: $(BUILD)/obj/tools/rondo/main.o $(call archives,$(USES_tools))
	$(LINK) $(LIBS)

# The one header that a plug-in needs.
$(BUILD)/include/rondo/env.h: actor/env/env.h
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/lib/%.a:
	@mkdir -p $(@D) && rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c | $(BUILD)/packages-found
	@mkdir -p $(@D) && echo "CC   $<" && $(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c
	@$(CC) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/gen/proto/%.pb-c.c $(BUILD)/gen/proto/%.pb-c.h: proto/%.proto | $(BUILD)/packages-found
	@mkdir -p $(@D) && protoc --c_out=$(BUILD)/gen $<
$(call objects,common/wire): $(BUILD)/gen/proto/wire.pb-c.h
$(call objects,tools/export): $(BUILD)/gen/proto/onnx.pb-c.h
$(BUILD)/obj/learner/report/event_record.o: $(BUILD)/gen/proto/tensorboard.pb-c.h

# The presets are compiled in, so that the programs work from any directory.
$(BUILD)/gen/presets.c: tools/make/embed.sh deploy/presets $(wildcard deploy/presets/*.ini)
	@mkdir -p $(@D) && sh $< table learner/settings/presets.h 'Preset presets' $(sort $(filter %.ini,$^)) > $@

# So is the page.
$(BUILD)/gen/page_sources.c: tools/make/embed.sh $(wildcard learner/dashboard/web/*.*)
	@mkdir -p $(@D) && sh $< strings $(filter %.html %.css %.js,$^) > $@

# So is the Python side of the bridge.
BRIDGE := tools/python/rondo_bridge
$(BUILD)/gen/python_sources.c: tools/make/embed.sh $(BRIDGE) $(wildcard $(BRIDGE)/*.py)
	@mkdir -p $(@D) && sh $< table actor/env/python/interpreter.h 'PythonSource python_sources' $(sort $(filter %.py,$^)) > $@

# So are the updates in PyTorch, for `rondo bench card`.
$(BUILD)/gen/torch_sources.c: tools/make/embed.sh tools/bench/peers $(wildcard tools/bench/peers/torch_*.py)
	@mkdir -p $(@D) && sh $< table actor/env/python/interpreter.h 'PythonSource torch_sources' $(sort $(filter %.py,$^)) > $@

$(BUILD)/packages-found:
	@sh tools/make/packages.sh check build && mkdir -p $(@D) && touch $@

demo:
	@sh tools/make/packages.sh install build
	@$(MAKE) all
	$(BUILD)/bin/rondo train snake
	$(BUILD)/bin/rondo eval

gpu:
	@sh tools/make/packages.sh install build gpu
	@sh tools/make/check-cuda.sh '$(if $(CUDA_HOME),$(NVCC))' '$(CUDA_INCLUDE)' '$(CUDA_LIB)'
	@$(MAKE) all
	$(BUILD)/bin/rondo selftest

dist: all
	@sh tools/make/packages.sh check dist && sh tools/make/dist.sh $(BUILD)

# For tools/make/lint.sh: makes the generated headers, and prints flags that suit every source file.
compile-flags: $(BUILD)/include/rondo/env.h $(patsubst proto/%.proto,$(BUILD)/gen/proto/%.pb-c.h,$(wildcard proto/*.proto))
	@echo $(ALL_CFLAGS) '-DBUILD_DIR="$(BUILD)"' '-DSOURCE_DIR="."' -isystem $(BUILD)/include \
	    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags openblas))

clean:
	rm -rf $(BUILD)

include common/compute/cuda/cuda.mk

# The sanitizers do not reach into the back end, so their builds do without it.
ifneq ($(if $(SANITIZE),,$(CUDA_LIB)),)
all: $(CUDA_LIBRARY)
else
all:
	@test -e $(CUDA_LIBRARY) || $(BUILD)/bin/rondo selftest 2>&1 | grep -o 'this build.*NVIDIA card.*' || true
endif

include tools/bench/bench.mk
include tools/bench/feed/feed.mk
include tools/bench/scores.mk
include tools/embed/embed.mk
include tools/make/install/install.mk
include tools/python/package.mk
include tests/tests.mk
include tools/bench/tpe/tpe.mk

# Make deletes a file that only pattern rules name. A bare .SECONDARY would keep these too, but would
# also leave a new source out of its archive if it is older than that.
never-made: $(patsubst proto/%.proto,$(BUILD)/gen/proto/%.pb-c.c,$(wildcard proto/*.proto)) \
    $(patsubst %.c,$(BUILD)/obj/%.o,$(shell find tests -name '*.c' 2>/dev/null)) \
    $(patsubst %,$(BUILD)/obj/emulated/%.o,$(wildcard tests/cuda/faults/*.cu))

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
