// The scripts that guard the project must be able to fail.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/text.h"
#include "tests/support/testing.h"

static char output[8192];

static void plant(const char *name, const char *text) {
    Path path = scratch_path(name);
    Error err;
    assert_ok(directory_make(path_parent(path.text).text, &err), err);
    assert_ok(file_write(path.text, text, strlen(text), &err), err);
    assert_int_equal(chmod(path.text, 0700), 0);
}

// Runs in the scratch directory, with the source tree at $ROOT. Returns the exit status.
static int shell(const char *command) {
    CHECK(setenv("ROOT", SOURCE_DIR, 1) == 0 && setenv("HERE", scratch_path("").text, 1) == 0 &&
          setenv("COMMAND", command, 1) == 0);
    FILE *pipe = popen("cd \"$HERE\" && eval \"$COMMAND\" 2>&1", "r");
    CHECK(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(includes_must_run_one_way) {
    const struct {
        const char *file, *header;
        int status;
    } cases[] = {
        {"common/policy/a.c", "\"common/compute/cpu/cpu.h\"", 0},
        {"common/wire/a.c", "<zmq.h>", 0},
        {"common/compute/cuda/a.cu", "<cublas_v2.h>", 0},
        {"actor/a.c", "\"actor/env/env.h\"", 0},
        {"tools/rondo/a.c", "<sys/wait.h>", 0},
        {"common/compute/a.c", "\"common/model/net.h\"", 1},
        {"common/wire/a.c", "\"common/policy/policy.h\"", 1},
        {"actor/env/a.c", "\"actor/rollout.h\"", 1},
        {"actor/a.c", "\"learner/rounds.h\"", 1},
        {"learner/algo/a.c", "\"actor/env/env.h\"", 1},
        {"learner/a.c", "<zmq.h>", 1},
        {"tools/rondo/a.c", "\"proto/wire.pb-c.h\"", 1},
        {"common/model/a.c", "<cuda_runtime.h>", 1},
        {"common/base/a.c", "\"common/base/../nn/net.h\"", 1},
        {"common/base/a.c", "\"text.h\"", 1},
        {"common/other/a.c", "<stdio.h>", 1},
        {"tools/envs/uav/a.c", "\"actor/env/uav/uav.h\"", 0},
        {"tools/envs/uav/a.c", "\"actor/env/trading/trading.h\"", 1},
        {"tools/rondo/a.c", "\"tools/envs/uav/uav_pilots.h\"", 1},
        {"tools/rondo/a.c", "<stdio.h> // text_equal(name, \"uav\")", 1},
        {"tools/rondo/a.c", "<stdio.h> // env == &trading_env;", 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        text_format(text, sizeof text, "\n#include %s\n", cases[i].header);
        plant(cases[i].file, text);
        text_format(text, sizeof text, "sh \"$ROOT/tools/make/check-includes.sh\" %s",
                    cases[i].file);
        assert_int_equal(shell(text), cases[i].status);
        text_format(text, sizeof text, "%s:2: ", cases[i].file);
        assert_int_equal(text_starts_with(output, text), cases[i].status);
    }
}

// Split, so that this file passes the check itself.
#define BANNED \
    "stepp"    \
    "er"
#define ZIP_WORD \
    "memb"       \
    "er"
#define STRUCT "typedef struct {\n    int x;\n} Thing;\n"

TEST(a_type_has_one_meaning_and_private_words_are_refused) {
    const struct {
        const char *first, *second, *text; // of the second; the first defines Thing
        int status;
    } cases[] = {
        {"actor/a.c", "tools/b.c", STRUCT, 1},
        {"actor/a.h", "tests/b.c", "typedef enum { A, B } Thing; // why\n", 1},
        {"tests/a.c", "tests/b.h", "typedef bool (*Thing)(Error *err);\n", 1},
        {"actor/a.c", "tools/b.c", "typedef void Thing(int x);\n", 1},
        {"actor/a.h", "tools/b.cu", "struct Thing {\n", 1},
        {"actor/a.c", "tests/b.c", STRUCT, 0},
        {"actor/a.c", "actor/a.h", "typedef struct Thing Thing;\n", 0},
        {"actor/a.c", "tools/b.c", "int my_" BANNED "s;\n", 1},
        {"actor/a.c", "tools/b.c", "void " BANNED "Open(void);\n", 1},
        {"actor/a.c", "docs/b.md", "A " ZIP_WORD ".\n", 1},
        {"actor/a.c", "docs/candles.md", "A " ZIP_WORD ".\n", 0},
        {"actor/a.c", "docs/b.md", "Re" ZIP_WORD " net.deviation.\n", 0},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        plant(cases[i].first, STRUCT);
        plant(cases[i].second, cases[i].text);
        char command[256];
        text_format(command, sizeof command, "sh \"$ROOT/tools/make/check-names.sh\" %s %s",
                    cases[i].first, cases[i].second);
        assert_int_equal(shell(command), cases[i].status);
        assert_int_equal(text_starts_with(output, cases[i].second), cases[i].status);
    }
}

#define CASE_STARTS "#!/bin/sh\necho '[ RUN      ] a'\n"
#define CASE_PASSES CASE_STARTS "echo '[       OK ] a'\n"

TEST(the_runner_counts_every_kind_of_failure) {
    plant("passes", CASE_PASSES);
    plant("fails", CASE_STARTS "echo '[  FAILED  ] a'\necho '[  FAILED  ] a'\nexit 1\n");
    plant("dies", CASE_STARTS "kill -9 $$\n");
    plant("leaves", CASE_STARTS);
    plant("leaks", CASE_PASSES "exit 23\n");
    plant("empty", "#!/bin/sh\n");
    plant("hangs", "#!/bin/sh\nexec sleep 100\n");
    assert_int_equal(shell("sh \"$ROOT/tests/run.sh\" . ./passes"), 0);
    assert_true(text_ends_with(output, "\n1 passed, 0 failed\n"));
    assert_int_equal(
        shell("sh \"$ROOT/tests/run.sh\" . ./fails ./dies ./leaves ./leaks ./empty ./absent"), 1);
    assert_true(text_ends_with(output, "\n1 passed, 6 failed\n"));
    assert_int_equal(shell("TEST_SECONDS=0.1 sh \"$ROOT/tests/run.sh\" . ./hangs"), 1);
    assert_contains(output, "still running after 0.1s\n0 passed, 1 failed\n");
}

TEST(missing_packages_are_named) {
    assert_int_equal(shell("PKG_CONFIG=false sh \"$ROOT/tools/make/packages.sh\" check test"), 1);
    assert_contains(output, " libcmocka-dev libopenblas-dev");
    assert_int_equal(shell("PKG_CONFIG=true sh \"$ROOT/tools/make/packages.sh\" check test"), 0);
    assert_int_equal(shell("sh \"$ROOT/tools/make/packages.sh\" check tests"), 2);
}

TEST(a_new_source_is_compiled_even_if_it_is_older_than_its_archive) {
    plant("tree/common/base/first.c", "int first;\n");
    plant("tree/build/packages-found", "");
    const char *make = "env -u MAKEFLAGS make -C tree -I \"$ROOT\" -f \"$ROOT/Makefile\" CUDA=no "
                       "BUILD=build build/lib/base.a; ar t tree/build/lib/base.a";
    assert_int_equal(shell(make), 0);
    plant("tree/common/base/second.c", "int second;\n");
    assert_int_equal(shell("touch -t 200001010000 tree/common/base/second.c"), 0);
    assert_int_equal(shell(make), 0);
    assert_contains(output, "first.o\nsecond.o\n");
}

TEST(an_embedded_preset_keeps_every_byte) {
    plant("a b.ini", "\"\\n ?\?/ %s \u00e9\r\n7");
    plant("learner/settings/presets.h", "typedef struct { const char *name, *text; } Preset;\n");
    plant("main.c", "#include \"presets.c\"\n#include <stdio.h>\nint main(void) {\n"
                    "for (const Preset *p = presets; p->name; p++)\n"
                    "    printf(\"%s=%s\", p->name, p->text);\n}\n");
    assert_int_equal(shell("sh \"$ROOT/tools/make/embed.sh\" table learner/settings/presets.h "
                           "'Preset presets' 'a b.ini' >presets.c && "
                           "${CC:-cc} -std=c11 main.c && ./a.out"),
                     0);
    assert_string_equal(output, "a b=\"\\n ?\?/ %s \u00e9\r\n7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(includes_must_run_one_way),
        cmocka_unit_test(a_type_has_one_meaning_and_private_words_are_refused),
        cmocka_unit_test(the_runner_counts_every_kind_of_failure),
        cmocka_unit_test(missing_packages_are_named),
        cmocka_unit_test(a_new_source_is_compiled_even_if_it_is_older_than_its_archive),
        cmocka_unit_test(an_embedded_preset_keeps_every_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
