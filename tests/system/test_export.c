// `rondo export`, and its C files as a user compiles them. tests/python runs its ONNX files.
#include "tests/support/export_cases.h"
#include "tests/support/policies.h"
#include "tests/support/process.h"
#include "tools/export/export.h"

#define STRICT " -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror "
#define COMPILE_C "sh -c '${CC:-cc} -std=c99" STRICT
#define COMPILE_CPP "sh -c '${CXX:-g++} -std=c++11 -x c++" STRICT

static ExportCase cases[EXPORT_CASES];

static int export_all(void **state) {
    (void)state;
    for (int i = 0; i < EXPORT_CASES; i++) {
        export_case_open(&cases[i], i);
        const char *name = cases[i].name;
        run_expecting(0, "rondo export %s.safetensors --c %s.c --prefix %s", name, name, name);
    }
    return 0;
}

static int close_all(void **state) {
    (void)state;
    for (int i = 0; i < EXPORT_CASES; i++) export_case_close(&cases[i]);
    return 0;
}

static void write_text(const char *name, const char *text) {
    Error err;
    assert_ok(file_write(scratch_path(name).text, text, strlen(text), &err), err);
}

// A block of C that reads the case's inputs a row at a time, and writes NAME.actions.
static void add_driver(Buffer *out, const ExportCase *test) {
    const Spaces *spaces = &test->policy.spec.spaces;
    const char *name = test->name;
    buffer_print(out, "{\nstatic %s_work work;\n%s action[%d];\n", name,
                 spaces->actions.continuous ? "float" : "int32_t", spaces->actions.count);
    buffer_print(out, "FILE *out = fopen(\"%s.actions\", \"w\");\n", name);
    for (int i = 0; i < test->input_count; i++) {
        const Field *field = i < spaces->field_count ? &spaces->fields[i] : NULL;
        buffer_print(out, "%s x%d[%d];\nFILE *in%d = fopen(\"%s.%d\", \"r\");\n",
                     field && field->type == FIELD_F32 ? "float" : "uint8_t", i,
                     field ? field->history * field_frame_size(field) : spaces_choice_count(spaces),
                     i, name, i);
    }
    int memory = policy_state_width(&test->policy.spec);
    if (memory) buffer_print(out, "float memory[%d];\nint row = 0;\n", memory);
    buffer_print(out, "while (1");
    for (int i = 0; i < test->input_count; i++)
        buffer_print(out, " && fread(x%d, sizeof x%d, 1, in%d)", i, i, i);
    buffer_print(out, ") {\n");
    if (memory)
        buffer_print(out, "    if (row++ %% %d == 0) memset(memory, 0, sizeof memory);\n",
                     EXPORT_EPISODE);
    buffer_print(out, "    if (%s_act(&work, ", name);
    for (int i = 0; i < test->input_count; i++) buffer_print(out, "x%d, ", i);
    buffer_print(out, "%s) || !fwrite(action, sizeof action, 1, out)) return 1;\n}\n}\n",
                 memory ? "memory, action, memory" : "action");
}

static void write_drivers(void) {
    Buffer text = {0};
    for (int i = 0; i < EXPORT_CASES; i++) {
        buffer_print(&text, "#ifdef LINKED\n#define ");
        for (const char *c = cases[i].name; *c; c++)
            buffer_print(&text, "%c", *c >= 'a' ? *c - 'a' + 'A' : *c);
        buffer_print(&text, "_DECLARATIONS_ONLY\n#endif\n#include \"%s.c\"\n", cases[i].name);
    }
    buffer_print(&text, "#include <stdio.h>\n#include <string.h>\nint main(void) {\n");
    for (int i = 0; i < EXPORT_CASES; i++) add_driver(&text, &cases[i]);
    buffer_print(&text, "return 0;\n}\n");
    write_text("drivers.cc", text.data);
    buffer_free(&text);
}

static void run_drivers(void) {
    run_expecting(0, "sh -c 'rm -f *.actions && ./drivers'");
    for (int i = 0; i < EXPORT_CASES; i++) export_case_check(&cases[i], "actions");
}

TEST(every_kind_acts_as_rondo_does_when_all_are_linked_together) {
    write_drivers();
    run_expecting(0, COMPILE_C "-O1 -c *.c && ${CC:-cc} -DLINKED *.o -x c drivers.cc -o drivers'");
    run_drivers();
    run_expecting(0, COMPILE_CPP "-DLINKED drivers.cc -x none *.o -o drivers'");
    run_drivers();
}

TEST(and_when_all_are_included_in_one_file_of_cpp) {
    write_drivers();
    run_expecting(0, COMPILE_CPP "-O1 drivers.cc -o drivers'");
    run_drivers();
}

TEST(a_nan_and_an_empty_mask_are_reported) {
    write_text("faults.cc", "#include <math.h>\n"
                            "#include \"dueling.c\"\n"
                            "#include \"trading.c\"\n"
                            "int main(void) {\n"
                            "    static dueling_work first;\n"
                            "    static trading_work second;\n"
                            "    uint8_t cells[12] = {0}, mask[5] = {0};\n"
                            "    float features[6 * 19] = {[9] = NAN};\n"
                            "    int32_t action;\n"
                            "    return 10 * dueling_act(&first, cells, mask, &action) +\n"
                            "           trading_act(&second, features, &action);\n"
                            "}\n");
    run_expecting(0, COMPILE_C "-x c faults.cc -o faults'");
    run_expecting(21, "./faults");
}

TEST(it_says_what_to_feed) {
    const char *said = run_expecting(0, "rondo export parts.safetensors --onnx parts.onnx");
    assert_contains(said, "input   action  float32 [batch]\n");
    assert_contains(said, "input   mask  uint8 [batch, 3]  3 frames, oldest first; up to 7\n");
    assert_contains(said, "input   mask_  uint8 [batch, 10]");
    assert_contains(said, "output  action_  int64 [batch, 3]  0 to 1, 0 to 4, 0 to 2\n");
    said = run_expecting(0, "rondo export lstm.safetensors --onnx lstm.onnx");
    assert_contains(said, "input   memory_  float32 [batch, 20]  zeros at an episode's start");
    assert_contains(said, "output  next_memory  float32 [batch, 20]\n");
    assert_contains(run_expecting(0, "head -3 td3.c"),
                    "// output  action  float32 [3]  -1 to 1, 0.1 to 0.7, -7 to -2\n");
}

TEST(the_newest_run_brings_the_scaling_that_it_fitted) {
    run_expecting(0, "rondo train trading env.candles=2000 run.envs=4 run.rollout=16 "
                     "algo.batch=64 run.steps=256 eval.episodes=0");
    const char *said = run_expecting(0, "rondo export --onnx newest.onnx");
    assert_contains(said, "from runs/trading-1/policy.safetensors");
    assert_contains(said, "input   features  float32 [batch, 2, 18]");
    assert_contains(said, "candles of 1h");
}

TEST(a_name_stays_text_and_needs_no_plugin) {
    PolicyFile *policy = &cases[0].policy;
    Error err;
    config_set(&policy->env, "env.name", "./@ */\n#error \xff?\?/\\.so", "");
    assert_ok(policy_file_write(policy, scratch_path("odd.safetensors").text, &err), err);
    run_expecting(0, "rondo export odd.safetensors --c odd.inc");
    assert_contains(run_expecting(0, "head -1 odd.inc"),
                    "// A policy for \"./@ %2A/%0A#error %FF%3F%3F/%5C.so\" after 0 steps");
    run_expecting(0, COMPILE_C "-fsyntax-only -x c odd.inc'");
}

TEST(mistakes_are_refused_by_name_and_nothing_is_written) {
    Error err;
    PolicyFile *trading = &cases[EXPORT_CASES - 1].policy;
    config_set(&trading->env, "env.scaling", "auto", "");
    assert_ok(policy_file_write(trading, scratch_path("unfitted.safetensors").text, &err), err);
    run_expecting(0, "sh -c 'cp sac.safetensors sac.bin && head -c 999 sac.bin >cut.bin && "
                     "mkfifo pipe && echo \"int main;\" >main.c'");
    run_expecting(0, "sh -c 'touch kept && rondo export sac.bin --onnx a.onnx --c a.c'");
    const char *mistakes[][2] = {
        {"sac.bin", "--onnx FILE, --c FILE or both"},
        {"nowhere --c kept", "cannot find nowhere"},
        {"sac.bin cut.bin --c kept", "name one policy"},
        {"cut.bin --c kept", "cut.bin: "},
        {"unfitted.safetensors --onnx kept", "no usable env.scaling"},
        {"sac.bin --onnx kept --c ./kept", "the same file"},
        {"sac.bin --onnx kept --c none/a.c", "--c: cannot write none/a.c"},
        {"sac.bin --onnx ./sac.bin", "a policy's name"},
        {"--onnx td3.safetensors sac.bin", "a policy's name"},
        {"sac.bin --c config.ini", "a run's settings or results"},
        {"sac.bin --onnx metrics.jsonl", "a run's settings or results"},
        {"sac.bin --onnx kept --c main.c", "main.c holds something other than a C export"},
        {"sac.bin --onnx a.c", "other than an ONNX export"},
        {"sac.bin --c a.onnx", "other than a C export"},
        {"sac.bin --onnx pipe", "not an ordinary file"},
        {"sac.bin --onnx ''", "--onnx"},
        {"sac.bin --onnx kept --prefix a", "--prefix is for --c"},
        {"sac.bin --onnx kept --c a.inc --prefix 'a;b'", "--prefix must be"},
        {"sac.bin --c kept --prefix 2a", "--prefix must be"},
        {"sac.bin --c kept --prefix obs", "--prefix cannot be obs"},
    };
    for (int i = 0; i < COUNT_OF(mistakes); i++)
        assert_contains(run_expecting(2, "rondo export %s", mistakes[i][0]), mistakes[i][1]);
    assert_string_equal(run_expecting(0, "cat kept main.c"), "int main;\n");
    run_expecting(0, "rondo export td3.safetensors --onnx a.onnx --c a.c");
}

TEST(too_many_weights_for_c_are_refused) {
    PolicyFile wide = cases[0].policy;
    wide.spec.net.inputs = EXPORT_C_MAX_WEIGHTS / 2;
    Export plan;
    Error err;
    assert_ok(export_plan(&plan, &wide, &err), err);
    assert_false(export_c(&(Buffer){0}, &plan, "wide", &err));
    assert_contains(err.text, "at most 16777216 weights");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_acts_as_rondo_does_when_all_are_linked_together),
        cmocka_unit_test(and_when_all_are_included_in_one_file_of_cpp),
        cmocka_unit_test(a_nan_and_an_empty_mask_are_reported),
        cmocka_unit_test(it_says_what_to_feed),
        cmocka_unit_test(the_newest_run_brings_the_scaling_that_it_fitted),
        cmocka_unit_test(a_name_stays_text_and_needs_no_plugin),
        cmocka_unit_test(mistakes_are_refused_by_name_and_nothing_is_written),
        cmocka_unit_test(too_many_weights_for_c_are_refused),
    };
    return cmocka_run_group_tests(tests, export_all, close_all);
}
