// The record of what a policy has seen.
#include "common/config/seen.h"
#include "tests/support/testing.h"

static Error err;

static void assert_reads_as(const char *text, const char *wanted) {
    Seen seen = {0};
    Buffer out = {0};
    assert_ok(seen_parse(&seen, text, &err), err);
    seen_print(&out, &seen);
    assert_string_equal(out.data, wanted);
    buffer_free(&out);
}

TEST(spans_merge_within_a_source_and_a_use) {
    assert_reads_as("", "");
    assert_reads_as("train:20/30,train:-5/10,train:10/20", "train:-5/30");
    assert_reads_as("unknown,train:0/9@3,validation:5/20,train:0/9,train:30/40",
                    "train:0/9,train:30/40,validation:5/20,train:0/9@3,unknown");
    assert_reads_as("validation:5/20,train:0/20", "train:0/20");
}

TEST(a_span_excludes_its_end) {
    Seen seen = {0};
    assert_ok(seen_parse(&seen, "train:0/10,validation:10/20", &err), err);
    assert_true(seen_overlaps(&seen, (SeenSpan){19, 25, SOURCE_FILES, USE_ANY}));
    assert_false(seen_overlaps(&seen, (SeenSpan){20, 25, SOURCE_FILES, USE_ANY}));
    assert_false(seen_overlaps(&seen, (SeenSpan){-5, 0, SOURCE_FILES, USE_ANY}));
    assert_false(seen_overlaps(&seen, (SeenSpan){10, 20, SOURCE_FILES, USE_TRAIN}));
    assert_false(seen_overlaps(&seen, (SeenSpan){0, 20, 1, USE_ANY}));
}

TEST(bad_text_and_too_many_spans_are_refused) {
    const char *texts[] = {"train", "train:1", "test:1/2", "train:2/1", "train:1/2@-1", ",", "1/2"};
    for (int i = 0; i < COUNT_OF(texts); i++) assert_false(seen_parse(&(Seen){0}, texts[i], &err));
    Seen seen = {0};
    for (int64_t i = 0; i <= SEEN_MAX_SPANS; i++)
        assert_int_equal(seen_add(&seen, (SeenSpan){2 * i, 2 * i + 1, 0, USE_TRAIN}, &err),
                         i < SEEN_MAX_SPANS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_merge_within_a_source_and_a_use),
        cmocka_unit_test(a_span_excludes_its_end),
        cmocka_unit_test(bad_text_and_too_many_spans_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
