// Thinning a file of metrics.
#include <fcntl.h>
#include <unistd.h>

#include "common/base/rng.h"
#include "learner/dashboard/curves.h"
#include "tests/support/testing.h"

static json_t *curves_of(const char *text) {
    Error err;
    assert_ok(file_write(scratch_path("lines").text, text, strlen(text), &err), err);
    return curves_read(scratch_path("lines").text);
}

static void assert_curves(json_t *curves, const char *wanted) {
    json_t *want = json_loads(wanted, 0, NULL);
    if (!json_equal(curves, want)) fail_msg("%s, not %s", json_dumps(curves, 0), wanted);
    json_decref(want);
    json_decref(curves);
}

TEST(columns_line_up_across_gaps_and_damage) {
    assert_curves(curves_of("{\"steps\": 1, \"a\": null, \"best\": true}\n"
                            "{\"steps\": 2, \"a\": 0.5}\r\n"
                            "\n{\"steps\": 3, \"a\n[1]\n{\"a\": 9}\n"
                            "{\"steps\": 4, \"b\": -1}\n"
                            "{\"steps\": 5, \"b\": 1"),
                  "{\"steps\": [1, 2, 4], \"a\": [null, 0.5, null], \"b\": [null, null, -1]}");
    assert_curves(curves_of("{\"steps\": 1}\n"), "{\"steps\": [1]}");
    assert_curves(curves_of(""), "{}");
    assert_curves(curves_read(scratch_path("missing").text), "{}");
    assert_curves(curves_read(scratch_path("").text), "{}");
}

TEST(any_length_keeps_its_ends_and_an_even_spread) {
    static const int counts[] = {2, 3, 200, 255, 511, 512, 513, 1000, 4097, 30000};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        Buffer text = {0};
        for (int line = 0; line < counts[i]; line++)
            buffer_print(&text, "{\"steps\": %d,%*s\"twice\": %d}\n", line,
                         300 + (int)rng_below(rng_bits(1, RNG_EXPLORE, i, line), 20), "", 2 * line);
        json_t *curves = curves_of(text.data), *steps = json_object_get(curves, "steps");
        int points = (int)json_array_size(steps), before = -1;
        assert_in_range(points, MIN(counts[i], CURVES_MAX_POINTS / 2), CURVES_MAX_POINTS);
        assert_int_equal(json_integer_value(json_array_get(steps, 0)), 0);
        for (int point = 0; point < points; point++) {
            int step = (int)json_integer_value(json_array_get(steps, point));
            assert_in_range(step - before, 1, 2 + 2 * counts[i] / points);
            assert_int_equal(
                json_integer_value(json_array_get(json_object_get(curves, "twice"), point)),
                2 * step);
            before = step;
        }
        assert_int_equal(before, counts[i] - 1);
        json_decref(curves);
        buffer_free(&text);
    }
}

// The hole takes no room on the disk, and reading it through would outlast the test's time limit.
TEST(a_terabyte_is_not_read_through) {
    json_decref(curves_of("{\"steps\": 1}\n"));
    static const char last[] = "\n{\"steps\": 2}\n";
    int fd = open(scratch_path("lines").text, O_WRONLY);
    assert_int_equal(pwrite(fd, last, strlen(last), (off_t)1 << 40), strlen(last));
    close(fd);
    assert_curves(curves_read(scratch_path("lines").text), "{\"steps\": [1, 2]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_line_up_across_gaps_and_damage),
        cmocka_unit_test(any_length_keeps_its_ends_and_an_even_spread),
        cmocka_unit_test(a_terabyte_is_not_read_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
