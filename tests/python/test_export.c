// Our files in onnxruntime, ONNX's checker and the safetensors package.
#include "common/base/text.h"
#include "tests/support/export_cases.h"
#include "tests/support/op_cases.h"
#include "tests/support/policies.h"
#include "tests/support/process.h"

#define OPEN "python3 '" SOURCE_DIR "/tests/python/open_exports.py' "

static ExportCase cases[EXPORT_CASES];
static Buffer names;

static int open_all(void **state) {
    (void)state;
    for (int i = 0; i < EXPORT_CASES; i++) {
        export_case_open(&cases[i], i);
        buffer_print(&names, " %s", cases[i].name);
    }
    return 0;
}

static int close_all(void **state) {
    (void)state;
    for (int i = 0; i < EXPORT_CASES; i++) export_case_close(&cases[i]);
    buffer_free(&names);
    return 0;
}

TEST(safetensors_finds_every_tensor) {
    run_expecting(0, OPEN "safetensors %s", names.data);
    for (const ExportCase *test = cases; test < cases + EXPORT_CASES; test++) {
        Tensors tensors = policy_tensors(&test->policy.spec);
        for (const Tensor *t = tensors.items; t < tensors.items + tensors.count; t++) {
            char name[128];
            text_format(name, sizeof name, "%s.%s", test->name, t->name);
            Buffer found = {0};
            Error err;
            assert_ok(file_read(&found, scratch_path(name).text, 1 << 20, &err), err);
            size_t shape = sizeof(int64_t) * t->rank, values = sizeof(float) * t->count;
            assert_int_equal(found.size, shape + values);
            assert_memory_equal(found.data, t->shape, shape);
            assert_memory_equal(found.data + shape, test->policy.weights + t->offset, values);
            buffer_free(&found);
        }
    }
}

TEST(onnxruntime_acts_as_rondo_does_for_every_kind) {
    Error err;
    config_set(&cases[0].policy.env, "env.name", "not UTF-8: \xff", "");
    assert_ok(policy_file_write(&cases[0].policy, scratch_path("linear.safetensors").text, &err),
              err);
    for (const ExportCase *test = cases; test < cases + EXPORT_CASES; test++)
        run_expecting(0, "rondo export %s.safetensors --onnx %s.onnx", test->name, test->name);
    run_expecting(0, OPEN "onnx %s", names.data);
    for (int i = 0; i < EXPORT_CASES; i++) export_case_check(&cases[i], "actions");
}

TEST(onnxruntime_gives_the_outputs_of_every_op) {
    static OpCase test;
    Buffer ops = {0};
    for (int row = 0; row < op_case_count(); row++) {
        op_case_make(&test, row);
        op_case_export(&test);
        buffer_print(&ops, " %s", test.name);
    }
    run_expecting(0, OPEN "ops %s", ops.data);
    for (int row = 0; row < op_case_count(); row++) {
        op_case_make(&test, row);
        op_case_check_outputs(&test);
    }
    buffer_free(&ops);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(safetensors_finds_every_tensor),
        cmocka_unit_test(onnxruntime_acts_as_rondo_does_for_every_kind),
        cmocka_unit_test(onnxruntime_gives_the_outputs_of_every_op),
    };
    return cmocka_run_group_tests(tests, open_all, close_all);
}
