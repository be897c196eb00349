// What libFuzzer calls. If FUZZ_SEEDS names a directory, the seeds are first written there.
// libFuzzer favours parts with many paths; FUZZ_PART=NAME gives all the time to one.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_PARTS = 32 };

static struct { int64_t run, accepted; } counts[MAX_PARTS];

static int part_count, seeding_part, seed_count;
static int report_fd; // libFuzzer closes standard error, to silence the product
static const char *seed_directory, *only_part;

// The copy is aligned as a payload is, and ends where the sanitizer sees an overrun.
static bool run_part(int part, const void *data, size_t bytes) {
    Blob *input = blob_copy(data, bytes);
    bool accepted = fuzz_parts[part].run(input);
    blob_release(&input);
    return accepted;
}

void seed_add(const void *data, size_t bytes) {
    char name[64];
    text_format(name, sizeof name, "seed-%s-%d", fuzz_parts[seeding_part].name, seed_count++);
    Buffer seed = {0};
    buffer_add(&seed, &(uint8_t){(uint8_t)seeding_part}, 1);
    buffer_add(&seed, data, bytes);
    Error err;
    if (!file_write(path_join(seed_directory, name).text, seed.data, seed.size, &err) ||
        !(run_part(seeding_part, data, bytes) || failure(&err, "%s is not accepted", name)))
        _exit(error_report(&err, "fuzz"));
    buffer_free(&seed);
}

void seed_add_buffer(Buffer *buffer) {
    seed_add(buffer->data, buffer->size);
    buffer_free(buffer);
}

void seed_add_blob(Blob *blob) {
    seed_add(blob_data(blob), blob_size(blob));
    blob_release(&blob);
}

static void report_counts(void) {
    for (int part = 0; part < part_count; part++)
        dprintf(report_fd, "    %-12s %9" PRId64 " inputs, %9" PRId64 " accepted\n",
                fuzz_parts[part].name, counts[part].run, counts[part].accepted);
}

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter)
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    while (fuzz_parts[part_count].name) part_count++;
    report_fd = dup(STDERR_FILENO);
    CHECK(part_count <= MAX_PARTS && report_fd >= 0 && atexit(report_counts) == 0);
    only_part = getenv("FUZZ_PART");
    seed_directory = getenv("FUZZ_SEEDS");
    if (!seed_directory) return 0;
    Error err;
    if (!directory_make(seed_directory, &err)) _exit(error_report(&err, "fuzz"));
    for (; seeding_part < part_count; seeding_part++) {
        seed_count = 0;
        fuzz_parts[seeding_part].make_seeds();
        CHECK(seed_count > 0);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    if (bytes == 0 || data[0] >= part_count) return 0;
    if (only_part && !text_equal(only_part, fuzz_parts[data[0]].name)) return 0;
    counts[data[0]].run++;
    counts[data[0]].accepted += run_part(data[0], data + 1, bytes - 1);
    return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
