// Random bytes seldom leave text readable, so some mutations instead put a number on the edge of a
// range in place of one that is there.
#include <ctype.h>
#include <string.h>

#include "common/base/rng.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t room);

static const char *const EDGES[] = {
    "0",
    "1",
    "2",
    "3",
    "-1",
    "16",
    "17",
    "64",
    "65",
    "128",
    "255",
    "256",
    "1024",
    "4096",
    "65535",
    "65536",
    "0.5",
    "1e9",
    "1e14",
    "1e39",
    "16777216",
    "2147483647",
    "2147483648",
    "4294967296",
    "1e308",
    "1e-46",
    "-0.0",
    "100%",
    "9223372036854775807",
};

// libFuzzer's own mutations make up the rest. The first byte, the part, is never taken for a digit.
// NOLINTNEXTLINE(readability-identifier-naming)
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned seed) {
    uint64_t key = rng_mix(seed);
    if (bytes < 2 || key % 3 != 0) return LLVMFuzzerMutate(data, bytes, room);
    size_t start = 1 + rng_split(key, 0) % (bytes - 1);
    while (start < bytes && !isdigit(data[start])) start++;
    size_t end = start;
    while (end < bytes && (isdigit(data[end]) || data[end] == '.')) end++;
    const char *edge = EDGES[rng_split(key, 1) % COUNT_OF(EDGES)];
    size_t length = strlen(edge), changed = bytes - (end - start) + length;
    if (start == end || changed > room) return LLVMFuzzerMutate(data, bytes, room);
    memmove(data + start + length, data + end, bytes - end);
    memcpy(data + start, edge, length); // NOLINT(bugprone-not-null-terminated-result)
    return changed;
}
