#include "common/config/config.h"

#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

#define NAME "caf\u00e9 \U0001f40d"
static const char clean[] = "[run]\nseed = 7\n\n[env]\nname = " NAME "\n";

static void expect_like_clean(const void *text, size_t bytes) {
    Config config = {0};
    Buffer printed = {0};
    Error err;
    assert_ok(config_parse(&config, text, bytes, "a.ini", &err), err);
    config_print(&printed, &config);
    assert_string_equal(printed.data, clean);
    buffer_free(&printed);
    config_free(&config);
}

static void expect_refusal(const void *text, size_t bytes, const char *message) {
    Config config = {0};
    Error err;
    assert_false(config_parse(&config, text, bytes, "a.ini", &err));
    assert_contains(err.text, message);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_int_equal(config.count, 0);
}

TEST(files_as_people_save_them_read_like_a_clean_one) {
    const char *texts[] = {
        clean,
        "\ufeff[run]\r\nseed = 7\r\n[env]\r\nname = " NAME "\r\n",
        "[run]\rseed = 7\r[env]\rname = " NAME "\r",
        "[run]\nseed=7\n[env]\nname=" NAME,
        "\n\n  [ run ]  \n\tseed\t=\t7\t\n  [env]\n    name = " NAME "  \n\n",
        "# it's a note\n; caf\xe9\n[run] # x\nseed = 7 ; x\n[env];x\nname = " NAME "\t# \"x\n",
        "[run]\nseed = '7'\n[env]\nname = \"" NAME "\" # \"x\"\n",
        "[run]\nseed\u00a0=\u00a07\u200b\n\ufeff[env]\nname = \u201c" NAME "\u201d\n",
        "[RUN]\nSeed: 7\n[Env]\nNAME = " NAME "\n\x1a",
        "run.seed = 7\nenv.name = " NAME "\n",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) expect_like_clean(texts[i], strlen(texts[i]));
}

TEST(utf16_reads_in_both_byte_orders_with_or_without_a_mark) {
    uint16_t wide[] = u"\ufeff[run]\r\nseed = 7\r\n[env]\r\nname = " NAME "\r\n";
    for (int order = 0; order < 2; order++) {
        expect_like_clean(wide, sizeof wide - 2);
        expect_like_clean(wide + 1, sizeof wide - 4);
        expect_refusal(wide, sizeof wide - 3, "a.ini:5: this is not text");
        for (int i = 0; i < COUNT_OF(wide); i++) wide[i] = __builtin_bswap16(wide[i]);
    }
}

TEST(values_keep_their_text) {
    const char *cases[][2] = {
        {"k = a#b;c", "a#b;c"},
        {"k=#fff", "#fff"},
        {"k = # nothing", ""},
        {"k =", ""},
        {"k = \" a # b \"", " a # b "},
        {"k = \"C:\\new\\x41\"", "C:\\new\\x41"},
        {"k = tcp://Host:1?a=b", "tcp://Host:1?a=b"},
        {"k = it's \"so\"", "it's \"so\""},
        {"k = $'a\\x0a\\x27b'", "a\n'b"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Config config = {0};
        Error err;
        assert_ok(config_parse(&config, cases[i][0], strlen(cases[i][0]), "a.ini", &err), err);
        assert_string_equal(config_get(&config, "k"), cases[i][1]);
        config_free(&config);
    }
}

TEST(faults_name_the_line_and_add_nothing) {
    const char *cases[][2] = {
        {"run.seed = 1\r\n[run]\r\nSEED = 2", "a.ini:3: run.seed is already set at a.ini:1"},
        {"[run]\rseed 7", "a.ini:2: expected key = value, not \"seed 7\""},
        {"= 7", "a.ini:1: expected key = value"},
        {"[run\n", "a.ini:1: expected [section]"},
        {"[]\n", "a.ini:1: expected [section]"},
        {"[run] seed = 1\n", "a.ini:1: expected [section]"},
        {"run..seed = 1", "a.ini:1: the name run..seed has a stray dot"},
        {"k = \"open\nj = 1\"", "a.ini:1: the quote \" is not closed"},
        {"k = 'a' b", "a.ini:1: there is text after the closing quote"},
        {"k = $'\\x00'", "a.ini:1: in $'...', a backslash"},
        {"k = $'\\x4'", "a.ini:1: in $'...', a backslash"},
        {"\x89PNG\r\n\x1a\n", "a.ini:2: this is not text"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    expect_refusal("k = 1\0\nj = 2", 12, "a.ini:1: this is not text");
}

TEST(sizes_are_limited) {
    Buffer text = {0};
    Config config = {0};
    Error err;
    buffer_print(&text, "k = %0*d", CONFIG_VALUE_SIZE - 1, 0);
    assert_ok(config_parse(&config, text.data, text.size, "a.ini", &err), err);
    buffer_print(&text, "0");
    expect_refusal(text.data, text.size, "a.ini:1: the value of k is longer than 4095 bytes");
    text.size = 0;
    buffer_print(&text, "%0*d = 1", CONFIG_KEY_SIZE, 0);
    expect_refusal(text.data, text.size, "is longer than 127 bytes");
    text.size = 0;
    for (int i = 0; i <= CONFIG_MAX_ENTRIES; i++) buffer_print(&text, "k%d = 1\n", i);
    expect_refusal(text.data, text.size, "a.ini:1025: there are more than 1024 settings");
    memset(buffer_extend(&text, CONFIG_MAX_BYTES), '\n', CONFIG_MAX_BYTES);
    expect_refusal(text.data, text.size, "a.ini is larger than the limit of 1.0 MB");
    buffer_free(&text);
    config_free(&config);
}

TEST(later_sources_override_earlier_ones_in_place) {
    Config config = {0}, part = {0};
    Error err;
    Path path = scratch_path("b.ini");
    assert_false(config_load(&config, path.text, &err));
    assert_contains(err.text, "b.ini: No such file");
    assert_ok(config_parse(&config, clean, strlen(clean), "a.ini", &err), err);
    assert_ok(file_write(path.text, "\nrun.seed = 8", 13, &err), err);
    assert_ok(config_load(&config, path.text, &err), err);
    assert_string_equal(config.entries[0].value, "8");
    assert_true(text_ends_with(config.entries[0].origin, "/b.ini:2"));

    assert_ok(config_override(&config, "Env.Name= 'a=b' # c", &err), err);
    assert_ok(config_override(&config, "run.seed = 9", &err), err);
    assert_false(config_override(&config, "run.seed", &err));
    assert_string_equal(err.text, "expected section.key=value, not \"run.seed\"");
    config_set(&config, "run.seed", config_get(&config, "run.seed"), "itself");
    assert_string_equal(config_get(&config, "run.seed"), "9");

    config_merge(&part, &config, "env.");
    assert_int_equal(part.count, 1);
    assert_string_equal(config_get(&part, "env.name"), " 'a=b' # c");
    assert_null(config_get(&part, "run.seed"));
    config_free(&config);
    config_free(&part);
}

// Mostly the characters that mean something to the reader.
static void add_random_text(Buffer *out, uint64_t key, int most_pieces) {
    const char *pieces[] = {" ",     "\t", "\n",     "\r",     "#",      ";",     "\"",
                            "'",     "$'", "\\",     "=",      "[",      "]",     "a",
                            "\\x41", ".",  "\u00a0", "\ufeff", "\u201c", "\u201d"};
    buffer_add(out, "", 0);
    for (uint32_t i = rng_below(key, (uint32_t)most_pieces); i > 0; i--) {
        uint32_t pick = rng_below(rng_split(key, i), COUNT_OF(pieces) + 3);
        if (pick < COUNT_OF(pieces))
            buffer_print(out, "%s", pieces[pick]);
        else
            buffer_print(out, "%c", 1 + (int)rng_below(rng_split(~key, i), 255));
    }
}

TEST(whatever_is_printed_reads_back) {
    const char *keys[] = {"run.a", "env.a", "alone", "run.b", "env.deep.b", "runs.a"};
    for (uint64_t seed = 0; seed < 3000; seed++) {
        Config config = {0}, again = {0};
        Buffer text = {0};
        Error err;
        for (int i = 0; i < COUNT_OF(keys); i++) {
            add_random_text(&text, rng_split(rng_mix(seed), (uint64_t)i), 6);
            config_set(&config, keys[i], text.data, "");
            text.size = 0;
        }
        config_print(&text, &config);
        assert_ok(config_parse(&again, text.data, text.size, "a.ini", &err), err);
        assert_int_equal(again.count, config.count);
        for (int i = 0; i < COUNT_OF(keys); i++)
            assert_string_equal(config_get(&again, keys[i]), config_get(&config, keys[i]));
        buffer_free(&text);
        config_free(&config);
        config_free(&again);
    }
}

TEST(any_text_is_read_or_refused_with_its_line) {
    for (uint64_t seed = 0; seed < 20000; seed++) {
        Config config = {0};
        Buffer text = {0};
        Error err;
        buffer_print(&text, "%s", seed % 2 ? "k =" : "");
        add_random_text(&text, rng_mix(seed), 12);
        if (!config_parse(&config, text.data, text.size, "a.ini", &err))
            assert_true(text_starts_with(err.text, "a.ini:") && err.status == EXIT_BAD_INPUT);
        buffer_free(&text);
        config_free(&config);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them_read_like_a_clean_one),
        cmocka_unit_test(utf16_reads_in_both_byte_orders_with_or_without_a_mark),
        cmocka_unit_test(values_keep_their_text),
        cmocka_unit_test(faults_name_the_line_and_add_nothing),
        cmocka_unit_test(sizes_are_limited),
        cmocka_unit_test(later_sources_override_earlier_ones_in_place),
        cmocka_unit_test(whatever_is_printed_reads_back),
        cmocka_unit_test(any_text_is_read_or_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
