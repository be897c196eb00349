// Division by a number that the host knows before a launch. A card has no instruction for it, and
// this takes three where `/` takes about twenty (Granlund and Montgomery, 1994).
#pragma once

#include "common/base/portable.h"

typedef struct {
    uint32_t value, multiplier, shift;
} Divisor;

typedef struct {
    uint32_t quotient, remainder;
} Division;

// For values from 1 to INT32_MAX.
static inline Divisor divisor_of(int64_t value) {
    Divisor divisor = {(uint32_t)value, 0, 0};
    while ((INT64_C(1) << divisor.shift) < value) divisor.shift++;
    int64_t excess = (INT64_C(1) << divisor.shift) - value;
    divisor.multiplier = (uint32_t)((excess << 32) / value + 1);
    return divisor;
}

// Exact for numbers up to INT32_MAX.
HD Division divide(uint32_t number, Divisor divisor) {
    uint32_t high = (uint32_t)((uint64_t)number * divisor.multiplier >> 32);
    uint32_t quotient = (high + number) >> divisor.shift;
    Division division = {quotient, number - quotient * divisor.value};
    return division;
}
