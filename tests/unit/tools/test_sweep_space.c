#include "common/base/rng.h"
#include "tests/support/testing.h"
#include "tools/sweep/space.h"

static SearchSpace parsed(const char *text) {
    SearchSpace space = {0};
    Error err;
    assert_ok(search_space_add(&space, text, &err), err);
    return space;
}

TEST(scales_have_their_ends_and_middles) {
    static const char *const cases[][4] = {
        {"algo.clip=0.1:0.4", "0.1", "0.25", "0.4"},
        {"algo.lr=log:1e-5:1e-2", "1e-05", "0.000316", "0.01"},
        {"algo.gamma=near1:0.9:0.999", "0.9", "0.99", "0.999"},
        {"algo.gamma=0:1", "0", "0.5", "1"},
        {"run.rollout=1:9", "1", "5", "9"},
        {"run.rollout=log:8:512:7", "8", "64", "512"},
        {"eval.every=10%:15%", "10%", "12.5%", "15%"},
        {"env.unheard_of=int:-3:3", "-3", "0", "3"},
        {"env.unheard_of=0.0:1.0", "0", "0.5", "1"},
        {"net.hidden=[64,64], 32 ,[256, 256]", "64,64", "32", "256, 256"},
        {"env.name=gym:A-v1,[[1, 2]],b", "gym:A-v1", "[1, 2]", "b"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        SearchSpace space = parsed(cases[i][0]);
        for (int at = 0; at < 3; at++) {
            double value = dimension_value(space.dimensions, at / 2.0);
            assert_string_equal(dimension_text(space.dimensions, value, &(Label){0}),
                                cases[i][1 + at]);
        }
        search_space_free(&space);
    }
}

TEST(values_are_short_and_read_back_exactly) {
    static const char *const texts[] = {"algo.lr=log:1e-7:3", "algo.gamma=near1:0.8:0.9999",
                                        "algo.clip=-0.3:0.7", "run.steps=log:1e3:1e9"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        SearchSpace space = parsed(texts[i]);
        for (uint64_t draw = 0; draw < 1000; draw++) {
            double position = rng_uniform(rng_split(1, draw)), back = NAN;
            double value = dimension_value(space.dimensions, position);
            Label label;
            const char *text = dimension_text(space.dimensions, value, &label);
            assert_in_range(strlen(text), 1, 9);
            assert_true(dimension_read(&back, space.dimensions, text) && back == value);
            assert_close(dimension_position(space.dimensions, value), position, 0.002);
        }
        search_space_free(&space);
    }
}

TEST(each_integer_is_as_likely) {
    SearchSpace space = parsed("run.rollout=1:4");
    int counts[5] = {0};
    for (int i = 0; i < 400; i++) counts[(int)dimension_value(space.dimensions, (i + 0.5) / 400)]++;
    for (int value = 1; value <= 4; value++) assert_int_equal(counts[value], 100);
    search_space_free(&space);
}

TEST(a_grid_has_each_point_once) {
    SearchSpace space = parsed("net.activation=tanh,relu");
    Error err;
    int size = 0;
    assert_ok(search_space_add(&space, "run.lag=1:3", &err), err);
    assert_ok(search_space_add(&space, "algo.lr=log:1e-4:1e-2:3", &err), err);
    assert_ok(search_grid_size(&size, &space, 18, &err), err);
    assert_int_equal(size, 18);
    for (int i = 0; i < size; i++) {
        const double want[] = {i >= 9, 1 + (i / 3) % 3, (double[]){1e-4, 1e-3, 1e-2}[i % 3]};
        SearchPoint point = search_grid_point(&space, i);
        assert_memory_equal(point.values, want, sizeof want);
    }
    assert_false(search_grid_size(&size, &space, 17, &err));
    assert_contains(err.text, "over 17 points");
    assert_ok(search_space_add(&space, "algo.clip=0:1", &err), err);
    assert_false(search_grid_size(&size, &space, 1000, &err));
    assert_contains(err.text, "a list for algo.clip");
    search_space_free(&space);
}

TEST(mistakes_are_named) {
    static const char *const cases[][2] = {
        {"algo.lr", "expected KEY="},
        {"algo.lr=0.1", "expected LOW:HIGH"},
        {"algo.lr=ln:1:2", "expected LOW:HIGH"},
        {"algo.lr=1:nan", "expected LOW:HIGH"},
        {"algo.lr=2:1", "below HIGH"},
        {"algo.lr=log:0:1", "above 0"},
        {"algo.lr=0:1e300", "within 1e12"},
        {"algo.lr=0:1:0.1", "count of values"},
        {"algo.gamma=near1:0.9:1", "below 1"},
        {"algo.gamma=near1:1e-47:1e-46", "too narrow"},
        {"run.rollout=1.5:4", "whole"},
        {"run.rollout=1:3:5", "no 5 different"},
        {"env.unheard_of=0:1", "int:0:1 for integers, or 0.0:1.0"},
        {"net.hidden=64,64", "in brackets"},
        {"net.hidden=[64,64]", "one choice"},
        {"net.hidden=[64,64],[32", "do not match"},
        {"net.hidden=64,", "empty"},
        {"Algo.Clip=0:1", "tuned twice"},
    };
    SearchSpace space = parsed("algo.clip=0:1");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        assert_false(search_space_add(&space, cases[i][0], &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_contains(err.text, cases[i][0]);
        assert_contains(err.text, cases[i][1]);
    }
    assert_int_equal(space.count, 1);
    search_space_free(&space);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scales_have_their_ends_and_middles),
        cmocka_unit_test(values_are_short_and_read_back_exactly),
        cmocka_unit_test(each_integer_is_as_likely),
        cmocka_unit_test(a_grid_has_each_point_once),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
