#include "common/policy/handshake.h"

#include "tests/support/testing.h"
#include "tests/unit/policy/examples.h"

#define ODD_VALUE "caf\xe9 \xc3\xa9 \"#1\"\n\xff"

static Error err;

static Config example_settings(void) {
    Config config = {0};
    config_set(&config, "env.name", "snake", "a.ini:1");
    config_set(&config, "env.data", ODD_VALUE, "a.ini:2");
    return config;
}

static Description example_description(void) {
    return (Description){example_spaces(),
                         example_settings(),
                         4096,
                         0xf123456789abcdef,
                         true,
                         false,
                         false,
                         false,
                         true,
                         NULL,
                         {0xe123456789abcdef, 7},
                         {"NormalizeObservation", "", true},
                         "",
                         "0.1.0"};
}

static RunPlan example_plan(void) {
    return (RunPlan){UINT64_MAX, 3, 16, 2, 1LL << 40, 5, 900, .policy = example_policy(8)};
}

static bool handshake_reads(const Blob *blob) {
    Handshake handshake;
    bool read = handshake_decode(&handshake, (Blob *)blob, &err);
    handshake_free(&handshake);
    return read;
}

static bool description_reads(const Blob *blob) {
    Description description;
    bool read = description_decode(&description, blob, &err);
    description_free(&description);
    return read;
}

static bool plan_reads(const Blob *blob) { return run_plan_decode(&(RunPlan){0}, blob, &err); }

// JSON can do without its last newline.
static void assert_every_cut_is_refused(Blob *blob, bool (*reads)(const Blob *)) {
    for (blob->size -= 2; blob->size > 0; blob->size--) assert_false(reads(blob));
    assert_false(reads(NULL));
    blob_release(&blob);
}

static void assert_refused(Blob *blob, bool (*reads)(const Blob *), const char *why) {
    assert_false(reads(blob));
    assert_contains(err.text, why);
    blob_release(&blob);
}

TEST(a_handshake_arrives_whole_or_not_at_all) {
    Handshake got, sent = {.envs = 64, .env_timeout = 2.5};
    config_set(&sent.env, "env.name", "x", "");
    config_set(&sent.env, "env.label", ODD_VALUE, "");
    Blob *blob = handshake_encode(&sent, &err);
    assert_ok(handshake_decode(&got, blob, &err), err);
    assert_true(got.envs == 64 && got.env_timeout == 2.5 && got.env.count == 2);
    assert_string_equal(config_get(&got.env, "env.label"), ODD_VALUE);
    assert_string_equal(got.env.entries[0].origin, "");
    assert_every_cut_is_refused(blob, handshake_reads);
    assert_refused(
        handshake_encode(&(Handshake){sent.env, RUN_MAX_ENVS + 1, .env_timeout = 1}, &err),
        handshake_reads, "damaged");
    assert_refused(handshake_encode(&(Handshake){sent.env, 1, .env_timeout = NAN}, &err),
                   handshake_reads, "damaged");
    handshake_free(&got);
    handshake_free(&sent);
}

TEST(a_description_arrives_whole_or_not_at_all) {
    Description got, sent = example_description();
    Blob *blob = description_encode(&sent);
    assert_ok(description_decode(&got, blob, &err), err);
    assert_ok(description_match(&sent, &got, &err), err);
    assert_true(got.costly_load && !got.unrepeatable);
    assert_string_equal(config_get(&got.env, "env.data"), ODD_VALUE);
    assert_every_cut_is_refused(blob, description_reads);
    sent.state_bytes = PAYLOAD_MAX_BYTES + 1;
    assert_refused(description_encode(&sent), description_reads, "lower run.envs");
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    description_free(&got);
    description_free(&sent);
}

static void assert_differs(const Description *wanted, const Description *found, const char *why) {
    assert_false(description_match(wanted, found, &err));
    assert_contains(err.text, why);
}

TEST(a_difference_between_descriptions_is_named) {
    Description wanted = example_description(), found = example_description();
    found.fingerprint++;
    assert_differs(&wanted, &found, "seeded rollout");
    found.state_bytes++;
    assert_differs(&wanted, &found, "or state");
    found.spaces.fields[0].history++;
    assert_differs(&wanted, &found, "other spaces");
    found.data_hashes[1]++;
    config_set(&found.env, "env.data", "elsewhere", "");
    assert_differs(&wanted, &found, "the files of env.map differ");
    config_set(&found.env, "env.name", "cartpole", "");
    assert_differs(&wanted, &found, "env.name is cartpole, and the run has snake");
    description_free(&wanted);
    description_free(&found);
}

TEST(a_plan_arrives_whole_or_not_at_all) {
    RunPlan got, sent = example_plan();
    Blob *blob = run_plan_encode(&sent);
    assert_ok(run_plan_decode(&got, blob, &err), err);
    assert_true(got.seed == UINT64_MAX && got.shards == 3 && got.rollout == 16 && got.lag == 2);
    assert_true(got.end_round == 1LL << 40 && got.eval_envs == 5 && got.eval_max_steps == 900);
    assert_int_equal(policy_weight_count(&got.policy), policy_weight_count(&sent.policy));
    assert_every_cut_is_refused(blob, plan_reads);
    sent.lag = RUN_MAX_LAG + 1;
    assert_refused(run_plan_encode(&sent), plan_reads, "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handshake_arrives_whole_or_not_at_all),
        cmocka_unit_test(a_description_arrives_whole_or_not_at_all),
        cmocka_unit_test(a_difference_between_descriptions_is_named),
        cmocka_unit_test(a_plan_arrives_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
