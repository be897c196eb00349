# librondo_policy.so: the actor's policy code, for rondo_rl.Policy. Python cannot load a library that
# needs a sanitizer's runtime, so those builds do without it.
POLICY_LIBRARY := $(BUILD)/lib/rondo/librondo_policy.so
POLICY_SOURCES := $(call files_under,$(addprefix common/,base compute/cpu config data model policy) tools/embed,*.c)

# Only the objects that the programs share carry debugging information.
$(BUILD)/obj/pic/%.o: %.c | $(BUILD)/packages-found
	@mkdir -p $(@D) && echo "PIC  $<" && $(CC) $(ALL_CFLAGS) $(if $(filter common/compute/%,$<),,-g0) \
	    -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -MMD -MP -c -o $@ $<

$(POLICY_LIBRARY): $(POLICY_SOURCES:%.c=$(BUILD)/obj/pic/%.o)
	$(LINK) -shared -Wl,--gc-sections,--no-undefined $(shell $(PKG_CONFIG) --libs jansson libxxhash 2>/dev/null) -lm

all: $(if $(SANITIZE),,$(POLICY_LIBRARY))
