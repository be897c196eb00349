#include <stdlib.h>

#include "common/base/rng.h"
#include "tests/support/testing.h"
#include "tools/chart/chart.h"
#include "tools/chart/markup.h"

TEST(any_bytes_become_text) {
    Buffer out = {0};
    markup_element(&out, "p class=\"x\"", "%s", "<a b='c'>&\"\n\xff");
    assert_string_equal(out.data, "<p class=\"x\">&#60;a b=&#39;c&#39;&#62;&#38;&#34;?\?</p>");
    buffer_free(&out);
}

TEST(a_logarithmic_axis_spaces_powers_evenly) {
    Chart chart = {.x.logarithmic = true};
    chart_series(&chart, CHART_POINTS, 0, NULL);
    for (int i = 0; i < 4; i++) chart_point(&chart, (ChartPoint){.x = i ? pow(10, i) : 0, .y = i});
    Buffer out = {0};
    chart_write_svg(&out, &chart, 1);
    double x[3], y[3];
    const char *at = out.data;
    for (int i = 0; i < 3; i++) {
        assert_non_null(at = strstr(at + 1, "<circle cx=\""));
        char *rest;
        x[i] = strtod(at + strlen("<circle cx=\""), &rest);
        y[i] = strtod(rest + strlen("\" cy=\""), NULL);
    }
    assert_null(strstr(at + 1, "<circle")); // 0 has no place
    assert_true(x[0] < x[1] && y[0] > y[1]);
    assert_close(x[1] - x[0], x[2] - x[1], 0.002);
    assert_contains(out.data, ">100</text>");
    buffer_free(&out);
    chart_free(&chart);
}

TEST(text_has_a_letter_for_each_line) {
    Chart chart = {.x.title = "steps"};
    for (int line = 0; line < 2; line++) {
        chart_series(&chart, CHART_LINE, line, NULL);
        chart_point(&chart, (ChartPoint){.x = 0, .y = 0});
        chart_point(&chart, (ChartPoint){.x = 13, .y = line});
    }
    Buffer out = {0};
    chart_write_text(&out, &chart, 14, 2);
    assert_contains(out.data, "1 |       BBBBBBB\n        0 |*******AAAAAAA\n");
    buffer_free(&out);
    chart_free(&chart);
}

static double odd_number(uint64_t key) {
    static const double numbers[] = {0,     1,      -1,    1 + 1e-15, 1e-320,   1e-200,    3e-5,
                                     12345, -1e299, 1e299, 1e308,     INFINITY, -INFINITY, NAN};
    return numbers[rng_below(key, COUNT_OF(numbers))];
}

TEST(no_number_spoils_a_drawing) {
    static const char *const names[] = {"first", "second"};
    for (uint64_t draw = 0; draw < 3000; draw++) {
        Chart chart = {.x.logarithmic = draw & 1, .y.logarithmic = (draw & 6) == 2};
        if (draw & 4) chart.y = (ChartAxis){.names = names, .name_count = 2};
        uint64_t key = rng_split(1, draw);
        chart_series(&chart, (ChartStyle)rng_below(key, CHART_RUG + 1), (int)(draw % 9) - 1, "x");
        for (uint64_t i = 0; i < draw % 5; i++)
            chart_point(&chart, (ChartPoint){odd_number(rng_split(key, 4 * i)),
                                             draw & 4 ? 1 : odd_number(rng_split(key, 4 * i + 1)),
                                             odd_number(rng_split(key, 4 * i + 2)),
                                             odd_number(rng_split(key, 4 * i + 3))});
        Buffer out = {0};
        chart_write_svg(&out, &chart, 1);
        if (strstr(out.data, "nan") || strstr(out.data, "inf")) fail_msg("%s", out.data);
        buffer_free(&out);
        chart_free(&chart);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_become_text),
        cmocka_unit_test(a_logarithmic_axis_spaces_powers_evenly),
        cmocka_unit_test(text_has_a_letter_for_each_line),
        cmocka_unit_test(no_number_spoils_a_drawing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
