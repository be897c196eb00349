#include "common/wire/endpoint.h"

#include "tests/support/testing.h"

TEST(addresses_are_read_as_people_write_them) {
    static const struct {
        const char *written, *text;
        bool is_local, is_ipv6, is_ipc;
    } cases[] = {
        {"tcp://127.0.0.1:5555", "tcp://127.0.0.1:5555", true, false, false},
        {"localhost:65535", "tcp://127.0.0.1:65535", true, false, false},
        {"tcp://127.8.0.1:*", "tcp://127.8.0.1:*", true, false, false},
        {"tcp://[::1]:0", "tcp://[::1]:0", true, true, false},
        {"tcp://[::]:1", "tcp://[::]:1", false, true, false},
        {"*:1", "tcp://*:1", false, false, false},
        {"0.0.0.0:1", "tcp://0.0.0.0:1", false, false, false},
        {"127.0.0.1.example:1", "tcp://127.0.0.1.example:1", false, false, false},
        {"ipc://a b/c", "ipc://a b/c", true, false, true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Endpoint endpoint;
        Error err;
        assert_ok(endpoint_parse(&endpoint, cases[i].written, true, &err), err);
        assert_string_equal(endpoint.text, cases[i].text);
        assert_int_equal(endpoint.is_local, cases[i].is_local);
        assert_int_equal(endpoint.is_ipv6, cases[i].is_ipv6);
        assert_int_equal(endpoint.is_ipc, cases[i].is_ipc);
    }
}

static void assert_refused(const char *text) {
    Endpoint endpoint;
    Error err;
    if (endpoint_parse(&endpoint, text, false, &err)) fail_msg("'%s' was accepted", text);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, text);
}

TEST(what_cannot_be_reached_is_refused_by_name) {
    static const char *const texts[] = {
        "",          "5555",       ":1",      "host:",   "host:0",       "host:*",
        "*:1",       "host:65536", "host:-1", "host:1x", "udp://host:1", "::1:5555",
        "[::1:5555", "a;b:1",      "ipc://"};
    for (int i = 0; i < COUNT_OF(texts); i++) assert_refused(texts[i]);
    char long_text[400] = "ipc://";
    memset(long_text + 6, 'x', 108);
    assert_refused(long_text);
    memset(long_text, 'x', 390);
    memcpy(long_text + 390, ":1", 3);
    assert_refused(long_text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_read_as_people_write_them),
        cmocka_unit_test(what_cannot_be_reached_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
