// Policy files, and acting with those that are accepted.
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/policy/policy_file.h"
#include "common/policy/safetensors.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/policies.h"
#include "tests/support/testing.h"
#include "tests/unit/policy/examples.h"

enum { LENGTH_BYTES = sizeof(uint64_t), CHECKSUM_DIGITS = 16 };

static bool run_file(Blob *input) {
    PolicyFile file;
    Error err;
    if (!policy_file_parse(&file, input->data, input->size, &err)) return false;
    check_round_trip(&file.env);
    bool acted = try_acting(&file.spec, file.weights, NULL);
    policy_file_free(&file);
    return acted;
}

static uint64_t checksum_of(const Safetensors *stored) {
    static const char *const keys[] = {"rondo.format", "rondo.policy", "rondo.env", "rondo.steps"};
    uint64_t hash = 0;
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const char *text = safetensors_metadata(stored, keys[i]);
        if (text) hash = XXH3_64bits_withSeed(text, strlen(text), hash);
    }
    for (int i = 0; i < stored->count; i++)
        hash = XXH3_64bits_withSeed(stored->tensors[i].data, stored->tensors[i].bytes, hash);
    return hash;
}

static void repair_checksum(Blob *file) {
    static const char key[] = "\"rondo.xxh3\":\"";
    Safetensors stored;
    Error err;
    if (!safetensors_parse(&stored, file->data, file->size, &err)) return;
    char digits[CHECKSUM_DIGITS + 1];
    text_format(digits, sizeof digits, "%016" PRIx64, checksum_of(&stored));
    safetensors_free(&stored);
    uint8_t *found = memmem(file->data, file->size, key, strlen(key));
    if (found && found + strlen(key) + CHECKSUM_DIGITS <= file->data + file->size)
        memcpy(found + strlen(key), digits, CHECKSUM_DIGITS);
}

// The input is a header, a NUL and the numbers, so that the header may change its length.
static bool run_repaired(Blob *input) {
    size_t header = strnlen((const char *)input->data, input->size);
    if (header == input->size) return false;
    Buffer bytes = {0};
    buffer_add_sized(&bytes, input->data, header);
    buffer_add(&bytes, input->data + header + 1, input->size - header - 1);
    Blob *file = blob_copy(bytes.data, bytes.size);
    repair_checksum(file);
    bool accepted = run_file(file);
    blob_release(&file);
    buffer_free(&bytes);
    return accepted;
}

static Buffer example_file(PolicySpec spec) {
    PolicyFile file = {.spec = spec, .steps = 1000};
    file.weights = NEW_ARRAY(float, policy_weight_count(&file.spec));
    Tensors tensors = policy_tensors(&file.spec);
    tensors_initialize(file.weights, &tensors, 1);
    config_set(&file.env, "env.name", "snake", "");
    config_set(&file.env, "env.data", "caf\xe9 100%.csv", "");
    Path path = scratch_path("seed.safetensors");
    Buffer bytes = {0};
    Error err;
    CHECK(policy_file_write(&file, path.text, &err) &&
          file_read(&bytes, path.text, POLICY_FILE_MAX_BYTES, &err));
    policy_file_free(&file);
    return bytes;
}

static void seed_file(void) {
    Buffer file = example_file(example_policy(1));
    seed_add_buffer(&file);
}

// The steps are changed, so that these seeds are accepted only if the repair works.
static void seed_repaired(void) {
    const PolicySpec specs[] = {example_policy(1), example_policy(2),
                                recurrent_policy(CELL_LSTM, 1),
                                encoded_policy("conv 2x2 stride 2 same tanh, maxpool 2")};
    for (int i = 0; i < COUNT_OF(specs); i++) {
        Buffer file = example_file(specs[i]), seed = {0};
        strstr(file.data + LENGTH_BYTES, "\"1000\"")[1] = '2';
        Reader reader = reader_of(file.data, file.size);
        size_t bytes;
        const void *header = reader_sized(&reader, &bytes);
        buffer_add(&seed, header, bytes);
        buffer_add(&seed, "", 1);
        buffer_add(&seed, reader.next, reader.left);
        seed_add_buffer(&seed);
        buffer_free(&file);
    }
}

const FuzzPart fuzz_parts[] = {
    {"file", seed_file, run_file},
    {"repaired", seed_repaired, run_repaired},
    {0},
};
