# make bench-feed PRESETS="breakout dmc-drq" SLOWDOWN=2 picks presets and multiplies all times.
# FORWARD=1 uses the shipped actor, with its forward pass; a small host then needs a slowdown.
FEED := $(BUILD)/feed

# The learner looks for its CUDA back end beside itself, so a copy of it gets the sleeping device.
$(FEED)/learner: $(BUILD)/bin/learner
	@mkdir -p $(@D) && cp $< $@
$(FEED)/librondo_cuda.so: tools/bench/feed/sleeping_device.c common/compute/device.h common/compute/cuda/backend.h
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -shared -fPIC -o $@ $< -lm
$(FEED)/sleeping_env.so: tools/bench/feed/sleeping_env.c actor/env/env.h
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -shared -fPIC -o $@ $< -lm
$(FEED)/actor: $(BUILD)/obj/actor/main.o $(BUILD)/obj/tools/bench/feed/no_forward.o $(call archives,$(USES_actor))
	$(LINK) -Wl,--wrap=policy_act $(LIBS)

.PHONY: bench-feed
bench-feed: $(addprefix $(FEED)/,learner actor librondo_cuda.so sleeping_env.so) $(BUILD)/bin/actor
	@sh tools/bench/feed/feed.sh $(FEED) $(if $(FORWARD),$(BUILD)/bin,$(FEED))/actor $(or $(SLOWDOWN),1) $(PRESETS)
