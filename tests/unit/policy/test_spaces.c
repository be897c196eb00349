#include "tests/support/testing.h"

#include <stdlib.h>

#include "tests/unit/policy/examples.h"

TEST(sizes_count_fields_and_histories) {
    Spaces spaces = example_spaces();
    assert_int_equal(field_frame_bytes(&spaces.fields[0]), 9);
    assert_int_equal(field_frame_bytes(&spaces.fields[1]), 8);
    assert_int_equal(spaces_observation_size(&spaces), 24);
    assert_int_equal(spaces_choice_count(&spaces), 5);
    spaces.actions = example_torques();
    assert_int_equal(spaces_choice_count(&spaces), 0);
}

static void check_round_trip(const Spaces *spaces) {
    json_t *json = spaces_to_json(spaces);
    char *text = json_dumps(json, 0);
    json_t *parsed = json_loads(text, 0, NULL);
    Spaces read;
    Error err;
    assert_ok(spaces_from_json(&read, parsed, &err), err);
    assert_true(read.agents == 2 && read.field_count == 2 && read.metric_count == 1);
    assert_memory_equal(read.fields, spaces->fields, sizeof read.fields);
    assert_memory_equal(read.metrics, spaces->metrics, sizeof read.metrics);
    assert_ok(spaces_match(spaces, &read, &err), err);
    json_decref(json);
    json_decref(parsed);
    free(text);
}

TEST(json_reads_back) {
    Spaces spaces = example_spaces();
    check_round_trip(&spaces);
    spaces.actions = example_torques();
    check_round_trip(&spaces);
}

// Replaces the first `from` in a good policy's JSON.
static void refuse(const char *from, const char *to, const char *message) {
    PolicySpec spec = example_policy(8);
    Error err;
    json_t *json = policy_spec_to_json(&spec);
    assert_ok(policy_spec_from_json(&spec, json, &err), err);
    char *good = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    for (char *c = good; (c = strchr(c, '"'));) *c = '\'';
    const char *at = strstr(good, from);
    assert_non_null(at);

    Buffer bad = {0};
    buffer_print(&bad, "%.*s%s%s", (int)(at - good), good, to, at + strlen(from));
    for (char *c = bad.data; (c = strchr(c, '\''));) *c = '"';
    json = json_loads(bad.data, 0, NULL);
    assert_non_null(json);
    assert_false(policy_spec_from_json(&spec, json, &err));
    assert_contains(err.text, message);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    json_decref(json);
    buffer_free(&bad);
    free(good);
}

TEST(bad_fields_are_refused) {
    refuse("'spaces'", "'other'", "spaces: 'agents'");
    refuse("'agents':2", "'agents':65", "from 1 to 64");
    refuse("'fields':", "'fields':[],'other':", "the number of fields");
    refuse("'pixels'", "'prices'", "two fields are named 'prices'");
    refuse("'pixels'", "'a b'", "field 0: a name must be");
    refuse("'pixels'", "'abcdefghijklmnopqrstuvwxyz012345'", "at most 31 bytes");
    refuse("'u8'", "'i4'", "unknown type 'i4'");
    refuse("[3,3]", "[1,1,1,1,1]", "at most 4 items");
    refuse("[3,3]", "[3,0]", "'shape' must hold");
    refuse("[3,3]", "[65536,65536,65536,65536]", "at most 16777216 numbers");
    refuse("'history':2", "'history':1025", "'history'");
    refuse("255.0", "0", "high must be from 1 to 255");
    refuse("'-inf'", "1", "field 1: low (1) must not be above");
    refuse("'-inf'", "'nan'", "'low' must be a number");
    refuse("['score']", "['a','a']", "two metrics");
    refuse("['score']", "[7]", "metric 0");
}

TEST(bad_actions_are_refused) {
    const char *discrete = "'continuous':false";
    refuse("[3,2]", "[]", "parts must be from 1");
    refuse("[3,2]", "[2147483647,2147483647]", "choices must be from 1 to 65536");
    refuse("[3,2]", "[65536,1]", "all parts");
    refuse("'masked':true", "'masked':1", "true or false");
    refuse(discrete, "'continuous':true,'bounds':[{'low':1,'high':1}]", "low below high");
    refuse(discrete, "'continuous':true,'bounds':[{'low':0,'high':'inf'}]", "finite bounds");
    refuse(discrete, "'continuous':true,'bounds':[{'low':0,'high':1}]", "needs discrete actions");
}

TEST(a_policy_whose_parts_do_not_fit_is_refused) {
    refuse("'inputs':24", "'inputs':25", "25 inputs, but an observation has 24");
    refuse("[3,2]", "[3,3]", "5 outputs, but the head needs 6");
    refuse("'members':1", "'members':2", "ensemble size of 1");
    refuse("epsilon-greedy", "oracle", "unknown head 'oracle'");
}

TEST(a_policy_that_leaves_a_key_out_is_refused) {
    refuse("'encoder'", "'other'", "'encoder' must be text");
    refuse("'normalized'", "'other'", "'normalized' must be true or false");
    refuse("'centered'", "'other'", "'centered' must be true or false");
}

#define assert_mismatch(change, message)                   \
    do {                                                   \
        Spaces wanted = example_spaces(), found = wanted;  \
        Error err;                                         \
        found.change;                                      \
        assert_false(spaces_match(&wanted, &found, &err)); \
        assert_contains(err.text, message);                \
    } while (0)

TEST(a_mismatch_names_the_difference) {
    assert_mismatch(field_count = 1, "fields is 1, but the policy needs 2");
    assert_mismatch(fields[0].name[0] = 'm', "'mixels'");
    assert_mismatch(fields[0].shape[1] = 4, "shape [3, 4]");
    assert_mismatch(fields[0].high = 1, "u8 up to 1,");
    assert_mismatch(fields[0].type = FIELD_F32, "field 0 is 'pixels' (f32");
    assert_mismatch(fields[1].history = 9, "history 9");
    assert_mismatch(actions.count = 1, "parts in an action is 1");
    assert_mismatch(actions.choices[1] = 4, "action 1 is one of 4");
    assert_mismatch(actions.masked = false, "needs one of 3 masked choices");
    assert_mismatch(actions = example_torques(), "a number from -2 to 2");
}

TEST(what_a_policy_never_sees_may_differ) {
    Spaces wanted = example_spaces(), found = wanted;
    found.agents = 5;
    found.metric_count = 0;
    found.fields[1].high = 7;
    Error err;
    assert_ok(spaces_match(&wanted, &found, &err), err);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_count_fields_and_histories),
        cmocka_unit_test(json_reads_back),
        cmocka_unit_test(bad_fields_are_refused),
        cmocka_unit_test(bad_actions_are_refused),
        cmocka_unit_test(a_policy_whose_parts_do_not_fit_is_refused),
        cmocka_unit_test(a_policy_that_leaves_a_key_out_is_refused),
        cmocka_unit_test(a_mismatch_names_the_difference),
        cmocka_unit_test(what_a_policy_never_sees_may_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
