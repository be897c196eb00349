#include "tests/support/testing.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/policy/policy_file.h"
#include "common/policy/safetensors.h"
#include "tests/support/nets.h"
#include "tests/support/policies.h"
#include "tests/unit/policy/examples.h"

// Latin-1, UTF-8, and all that INI, JSON or our own escapes might take for their own.
static const char odd_name[] = "caf\xe9 \xc3\xa9 100%41 \"a\" \\ #\n.csv";

static PolicyFile original;
static Buffer bytes; // of its file
static Path path;

static int set_up(void **state __attribute__((unused))) {
    original = (PolicyFile){.spec = example_policy(3), .steps = 5000000000};
    original.weights = NEW_ARRAY(float, policy_weight_count(&original.spec));
    net_initialize(original.weights, &original.spec.net, 1, 0);
    config_set(&original.env, "env.name", "trading", "");
    config_set(&original.env, "env.data", odd_name, "");
    path = scratch_path("policy.safetensors");
    bytes = (Buffer){0};
    Error err;
    assert_ok(policy_file_write(&original, path.text, &err), err);
    assert_ok(file_read(&bytes, path.text, 1 << 20, &err), err);
    return 0;
}

static int tear_down(void **state __attribute__((unused))) {
    policy_file_free(&original);
    buffer_free(&bytes);
    return 0;
}

static void assert_file_unchanged(void) {
    Buffer now = {0};
    Error err;
    assert_ok(file_read(&now, path.text, 1 << 20, &err), err);
    assert_int_equal(now.size, bytes.size);
    assert_memory_equal(now.data, bytes.data, bytes.size);
    buffer_free(&now);
}

// From a copy of just that size, so that a sanitizer sees any read past its end.
static void refuse(const void *data, size_t size, const char *message) {
    void *copy = memcpy(memory_zeroed(MAX(size, 1), 1), data, size);
    PolicyFile file;
    Error err = {0};
    assert_false(policy_file_parse(&file, copy, size, &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_true(strlen(err.text) > 10);
    assert_contains(err.text, message);
    free(copy);
}

TEST(a_file_reads_back_and_writes_the_same_bytes) {
    PolicyFile read;
    Error err;
    assert_ok(policy_file_read(&read, path.text, &err), err);
    assert_ok(spaces_match(&original.spec.spaces, &read.spec.spaces, &err), err);
    assert_memory_equal(&read.spec.net, &original.spec.net, sizeof(NetSpec));
    assert_memory_equal(read.weights, original.weights,
                        policy_weight_count(&read.spec) * sizeof(float));
    assert_int_equal(read.steps, 5000000000);
    assert_int_equal(read.env.count, 2);
    assert_string_equal(config_get(&read.env, "env.data"), odd_name);

    assert_ok(policy_file_write(&read, path.text, &err), err);
    assert_file_unchanged();
    policy_file_free(&read);
}

TEST(a_nan_never_replaces_a_good_file) {
    original.weights[net_tensors(&original.spec.net).items[3].offset] = NAN;
    Error err;
    assert_false(policy_file_write(&original, path.text, &err));
    assert_contains(err.text, "layer1.bias is not finite");
    assert_file_unchanged();
}

TEST(every_cut_and_any_addition_is_refused) {
    for (size_t size = 0; size < bytes.size; size++) refuse(bytes.data, size, "");
    refuse(bytes.data, bytes.size + 1, "after its last tensor");
}

TEST(a_flipped_bit_in_any_byte_is_refused) {
    for (size_t i = 0; i < bytes.size; i++) {
        char bit = (char)(1 << rng_below(rng_split(1, i), 8));
        bytes.data[i] ^= bit;
        refuse(bytes.data, bytes.size, i + 16 >= bytes.size ? "checksum" : "");
        bytes.data[i] ^= bit;
    }
}

TEST(a_newer_format_says_so) {
    const char *key = "\"rondo.format\":\"";
    strstr(bytes.data + 8, key)[strlen(key)] = '2';
    refuse(bytes.data, bytes.size, "needs a newer Rondo");
}

static void refuse_header(const char *header, const char *message) {
    Buffer file = {0};
    buffer_add_sized(&file, header, strlen(header));
    for (char *c = file.data + 8; (c = strchr(c, '\''));) *c = '"';
    buffer_add(&file, (float[2]){0}, 8);
    refuse(file.data, file.size, message);
    buffer_free(&file);
}

#define TENSOR(name, type, shape, offsets) \
    "'" name "':{'dtype':'" type "','shape':" shape ",'data_offsets':" offsets "}"

TEST(foreign_files_are_refused) {
    refuse("PK\3\4 a zip archive", 18, "not a safetensors file");
    refuse_header("{" TENSOR("a", "F32", "[2]", "[0,8]") "}", "not a Rondo policy");
    refuse_header("{" TENSOR("a", "F16", "[4]", "[0,8]") "}", "tensor 'a': its type is not F32");
    refuse_header("{" TENSOR("a", "F32", "[3]", "[0,8]") "}", "does not match its size");
    refuse_header("{" TENSOR("a", "F32", "[65536,65536,65536,65536]", "[0,0]") "}", "its size");
    refuse_header("{" TENSOR("a", "F32", "[3]", "[-4,8]") "}", "a start and an end");
    refuse_header("{" TENSOR("a", "F32", "[3]", "[0,12]") "}", "the file ends");
    refuse_header("{" TENSOR("a", "F32", "[1]", "[4,8]") "}", "leave a gap");
    refuse_header("{" TENSOR("a", "F32", "[2]", "[0,8]") "," TENSOR("b", "F32", "[1]", "[4,8]") "}",
                  "overlap");
}

TEST(another_writer_may_order_the_tensors_its_own_way) {
    Safetensors stored;
    Error err;
    assert_ok(safetensors_parse(&stored, bytes.data, bytes.size, &err), err);
    StoredTensor *t = stored.tensors, reversed[] = {t[3], t[2], t[1], t[0]};
    json_t *metadata = json_object_get(stored.header, "__metadata__");
    Buffer again = {0};
    assert_ok(safetensors_write(&again, reversed, 4, metadata, &err), err);
    PolicyFile read;
    assert_ok(policy_file_parse(&read, again.data, again.size, &err), err);
    assert_memory_equal(read.weights, original.weights,
                        policy_weight_count(&read.spec) * sizeof(float));
    policy_file_free(&read);
    buffer_free(&again);
    safetensors_free(&stored);
}

TEST(errors_name_the_path) {
    const off_t sizes[] = {(off_t)POLICY_FILE_MAX_BYTES + 1, 100};
    const char *messages[] = {"larger than the limit", "ends inside its header"};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(truncate(path.text, sizes[i]), 0);
        PolicyFile file;
        Error err;
        assert_false(policy_file_read(&file, path.text, &err));
        assert_contains(err.text, path.text);
        assert_contains(err.text, messages[i]);
    }
}

#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_file_reads_back_and_writes_the_same_bytes),
        FILE_TEST(a_nan_never_replaces_a_good_file),
        FILE_TEST(every_cut_and_any_addition_is_refused),
        FILE_TEST(a_flipped_bit_in_any_byte_is_refused),
        FILE_TEST(a_newer_format_says_so),
        FILE_TEST(foreign_files_are_refused),
        FILE_TEST(another_writer_may_order_the_tensors_its_own_way),
        FILE_TEST(errors_name_the_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
