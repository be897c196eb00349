// The value of one setting, to text and back. settings.h is the interface; this is its lower half.
#pragma once

#include "common/config/settings.h"

// `value` points at the setting's own field. Returns whether the text is one that it accepts.
bool setting_parse(void *value, const Setting *setting, const char *text);
void setting_print(Buffer *out, const Setting *setting, const void *value);

// What the setting accepts: "an integer from 1 to 4096".
void setting_describe(Buffer *out, const Setting *setting);

// The nearest integer to `value` that is within the setting's range.
int64_t setting_clamp(const Setting *setting, double value);
