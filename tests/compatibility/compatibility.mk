# Each release's plug-in sources are built against its own env.h, and against today's.
# make freeze  makes the folder of the current version; README.md says when.

RELEASES := tests/compatibility/releases
RELEASED_SOURCES := $(patsubst $(RELEASES)/%.c,%,$(wildcard $(RELEASES)/*/plugin/*.c))
BUILD_RELEASED = @mkdir -p $(@D) && $(CC) -std=c11 $(SANITIZER) $(CFLAGS) -shared -fPIC -o $@ $<

$(BUILD)/plugins/frozen-header/%.so: $(RELEASES)/%.c
	$(BUILD_RELEASED) -I$(<D)
$(BUILD)/plugins/current-header/%.so: $(RELEASES)/%.c $(BUILD)/include/rondo/env.h
	$(BUILD_RELEASED) -I$(BUILD)/include

$(eval $(call test_rule,compatibility,tools))
$(addprefix $(BUILD)/tests/compatibility/,test_golden test_stored test_plugins test_other_versions): | \
    $(foreach header,frozen current,$(RELEASED_SOURCES:%=$(BUILD)/plugins/$(header)-header/%.so))

.PHONY: freeze
freeze: all
	@CC='$(CC)' sh tests/compatibility/freeze.sh $(BUILD)
