// Wrong calls of cuBLAS, and products worked by hand.
#include <cublas_v2.h>

#include "tests/cuda/faults/bench.cuh"

// c[2, 2] = a[2, 3] b[3, 2], column-major, for one ensemble member or two.
struct TestProduct {
    Bench &bench;
    cublasHandle_t handle = nullptr;
    float *a = bench.uploaded({1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6});
    float *b = bench.uploaded({1, 0, 1, 0, 1, 0, 2, 0, 2, 0, 2, 0});
    float *c = bench.device(8);
    cublasOperation_t a_operation = CUBLAS_OP_N;
    int lda = 2, ldc = 2, a_stride = 6, c_stride = 4, ensemble_size = 2;

    explicit TestProduct(Bench &on) : bench(on) {
        OK(cublasCreate(&handle));
        OK(cublasSetStream(handle, bench.main));
        OK(cublasSetWorkspace(handle, bench.device<char>(4096), 4096));
    }

    ~TestProduct() { OK(cublasDestroy(handle)); }

    cublasStatus_t multiply() const {
        const float one = 1, zero = 0;
        return cublasSgemmStridedBatched(handle, a_operation, CUBLAS_OP_N, 2, 2, 3, &one, a, lda,
                                         a_stride, b, 3, 6, &zero, c, ldc, c_stride, ensemble_size);
    }

    void expect(bool planted, const char *words, const std::vector<float> &right) const {
        assert_int_equal(multiply(), planted ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS);
        bench.expect(planted, words);
        for (size_t i = 0; i < right.size() && !planted; i++)
            assert_close(bench.value_at(c + i), right[i], 0);
    }
};

static const std::vector<float> PLAIN_RESULT = {6, 8, 3, 4, 12, 16, 6, 8};

FAULT_TEST(a_leading_dimension_too_small) {
    TestProduct product(bench);
    product.a_operation = CUBLAS_OP_T;
    product.lda = planted ? 2 : 3;
    product.expect(planted, "leading dimension of A is 2, for 3 rows", {4, 10, 2, 5, 8, 20, 4, 10});
}

FAULT_TEST(a_leading_dimension_too_large) {
    TestProduct product(bench);
    product.lda = planted ? 3 : 2; // as if it were row-major
    product.expect(planted, "leading dimension 3, is out of bounds", PLAIN_RESULT);
}

FAULT_TEST(a_stride_of_zero) {
    TestProduct product(bench);
    if (planted) product.a_stride = 0;
    product.expect(planted, "stride of A", PLAIN_RESULT);
}

FAULT_TEST(outputs_that_overlap_instead_of_interleaving) {
    TestProduct product(bench);
    product.ldc = 4;
    product.c_stride = planted ? 1 : 2;
    product.expect(planted, "overlaps", {6, 8, 12, 16, 3, 4, 6, 8});
}

FAULT_TEST(an_output_on_top_of_an_input) {
    TestProduct product(bench);
    product.ensemble_size = 1;
    product.c = product.a + 6 - planted;
    product.expect(planted, "overlaps", {6, 8, 3, 4});
}

FAULT_TEST(a_matrix_in_host_memory) {
    TestProduct product(bench);
    float pageable[8];
    if (planted) product.c = pageable;
    product.expect(planted, "host address", PLAIN_RESULT);
}

FAULT_TEST(a_workspace_lost_by_setting_the_stream) {
    TestProduct product(bench);
    if (planted) OK(cublasSetStream(product.handle, bench.main));
    bench.begin_capture();
    assert_int_equal(product.multiply() != CUBLAS_STATUS_SUCCESS, planted);
    assert_int_equal(bench.end_capture() != cudaSuccess, planted);
    bench.expect(planted, "without a workspace");
    if (planted) return;
    bench.replay();
    assert_true(bench.value_at(product.c) == 6 && emulator_counts().cublas_calls == 1);
}

TEST(tf32_rounds_inputs_to_even_on_cards_that_have_it) {
    const float unit = 0x1p-10f; // TF32's last place at 1
    const std::vector<float> exact = {1 + unit / 2, 1 + 3 * unit / 2, 1 + 3 * unit / 4,
                                      -1 - unit / 4};
    const std::vector<float> rounded = {1, 1 + 2 * unit, 1 + unit, -1};
    for (int capability : {75, 80}) {
        Bench bench;
        emulator_settings()->compute_capability = capability;
        TestProduct product(bench);
        product.ensemble_size = 1;
        product.a = bench.uploaded({exact[0], exact[1], exact[2], exact[3], 0, 0});
        product.expect(false, "", exact);
        OK(cublasSetMathMode(product.handle, CUBLAS_TF32_TENSOR_OP_MATH));
        product.expect(false, "", capability >= 80 ? rounded : exact);
    }
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_leading_dimension_too_small),
        cmocka_unit_test(a_leading_dimension_too_large),
        cmocka_unit_test(a_stride_of_zero),
        cmocka_unit_test(outputs_that_overlap_instead_of_interleaving),
        cmocka_unit_test(an_output_on_top_of_an_input),
        cmocka_unit_test(a_matrix_in_host_memory),
        cmocka_unit_test(a_workspace_lost_by_setting_the_stream),
        cmocka_unit_test(tf32_rounds_inputs_to_even_on_cards_that_have_it),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
