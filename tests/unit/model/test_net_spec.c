#include "tests/support/testing.h"

#include "tests/support/nets.h"

static bool spec_of_settings(NetSpec *spec, const char *hidden, int ensemble_size, Error *err) {
    Config config = {0};
    config_set(&config, "net.hidden", hidden, "");
    config_set(&config, "net.activation", "tanh", "");
    NetConfig net;
    bool ok = settings_read(&(Binding){"net", net_settings, &net}, 1, &config, err);
    config_free(&config);
    return ok && net_spec_from_config(spec, &net, 11, 3, ensemble_size, err);
}

TEST(settings_give_layers_and_tensors) {
    NetSpec spec;
    Error err;
    assert_ok(spec_of_settings(&spec, "5", 2, &err), err);
    NetSpec wanted = {11, 2, 2, {{LAYER_DENSE, 5, ACTIVATION_TANH}, {.width = 3}}};
    assert_memory_equal(&spec, &wanted, sizeof spec);
    assert_int_equal(net_model(&spec, (ModelInit){0}).multiply_adds, 2 * (11 * 5 + 5 * 3));
    assert_int_equal(net_weight_count(&spec), 176);

    const struct {
        const char *name;
        int rank;
        int64_t shape[TENSOR_MAX_RANK], offset, count;
    } expected[] = {
        {"layer0.weight", 2, {11, 10}, 0, 110},
        {"layer0.bias", 2, {2, 5}, 112, 10},
        {"layer1.weight", 3, {2, 5, 3}, 128, 30},
        {"layer1.bias", 2, {2, 3}, 160, 6},
    };
    Tensors tensors = net_tensors(&spec);
    assert_int_equal(tensors.count, COUNT_OF(expected));
    for (int i = 0; i < tensors.count; i++) {
        assert_string_equal(tensors.items[i].name, expected[i].name);
        assert_int_equal(tensors.items[i].rank, expected[i].rank);
        assert_memory_equal(tensors.items[i].shape, expected[i].shape, sizeof expected[i].shape);
        assert_int_equal(tensors.items[i].offset, expected[i].offset);
        assert_int_equal(tensors.items[i].count, expected[i].count);
    }
}

TEST(settings_reach_the_limits_and_no_further) {
    NetSpec spec = {0};
    Error err;
    assert_ok(spec_of_settings(&spec, "none", 1, &err), err);
    assert_int_equal(spec.layer_count, 1);
    assert_ok(spec_of_settings(&spec, "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", 64, &err), err);
    assert_int_equal(net_tensors(&spec).count, 2 * NET_MAX_LAYERS);
    for (int i = 0; i < NET_MAX_LAYERS; i++)
        spec.layers[i] = (LayerSpec){LAYER_NORMALIZED, 1, ACTIVATION_TANH};
    assert_ok(net_spec_check(&spec, &err), err);
    assert_string_equal(net_tensors(&spec).items[4 * NET_MAX_LAYERS - 1].name, "layer16.norm.bias");

    assert_false(spec_of_settings(&spec, "65536, 65536", 1, &err));
    assert_contains(err.text, "net.hidden: a network takes at most 268435456 weights");
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_false(spec_of_settings(&spec, "8", 65, &err));
    assert_contains(err.text, "1 to 64 ensemble members");
}

TEST(json_reads_back) {
    NetSpec spec, read;
    Error err;
    assert_ok(spec_of_settings(&spec, "64, 32", 5, &err), err);
    spec.layers[0].activation = ACTIVATION_RELU;
    spec.layers[1].kind = LAYER_NORMALIZED;
    spec.layers[2].kind = LAYER_DUELING;
    json_t *json = net_spec_to_json(&spec);
    assert_ok(net_spec_from_json(&read, json, &err), err);
    assert_memory_equal(&read, &spec, sizeof spec);
    json_decref(json);
}

static void refuse(const char *inputs, const char *layer, int repeats, const char *message) {
    Buffer text = {0};
    buffer_print(&text, "{'inputs': %s, 'members': 64, 'layers': [", inputs);
    for (int i = 0; i < repeats; i++) buffer_print(&text, "%s{%s}", i ? "," : "", layer);
    buffer_print(&text, "]}");
    for (char *c = text.data; (c = strchr(c, '\''));) *c = '"';
    json_t *json = json_loads(text.data, 0, NULL);
    assert_non_null(json);
    NetSpec spec;
    Error err;
    assert_false(net_spec_from_json(&spec, json, &err));
    assert_contains(err.text, message);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    json_decref(json);
    buffer_free(&text);
}

TEST(bad_json_is_refused) {
    const char *good = "'kind': 'dense', 'width': 65536, 'activation': 'none'";
    refuse("0", good, 1, "'inputs' must be a whole number from 1");
    refuse("4294967297", good, 1, "'inputs'");
    refuse("1.5", good, 1, "'inputs'");
    refuse("16777216", good, NET_MAX_LAYERS, "at most 268435456 weights");
    refuse("1", good, 0, "1 to 17 layers");
    refuse("1", good, NET_MAX_LAYERS + 1, "'layers' must be a list of at most 17");
    refuse("1", "", 1, "layer 0: 'kind' must be text");
    refuse("1", "'kind': 'lstm'", 1, "unknown kind 'lstm'");
    refuse("1", "'kind': 'dense', 'width': -1", 1, "'width'");
    refuse("1", "'kind': 'dense', 'width': 1, 'activation': 'gelu'", 1, "unknown activation");
    refuse("1", "'kind': 'dense', 'width': 1, 'activation': 'relu'", 1, "last layer");
    refuse("1", "'kind': 'dueling', 'width': 1, 'activation': 'none'", 2, "only a network's last");
    refuse("1", "'kind': 'residual', 'width': 1, 'activation': 'none'", 2, "must follow one of");
    refuse("1", "'kind': 'rms', 'width': 1, 'activation': 'none'", 1, "must follow one of");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_give_layers_and_tensors),
        cmocka_unit_test(settings_reach_the_limits_and_no_further),
        cmocka_unit_test(json_reads_back),
        cmocka_unit_test(bad_json_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
