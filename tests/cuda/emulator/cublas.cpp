// cuBLAS's products of float matrices: NVIDIA's rules for the arguments, and OpenBLAS's arithmetic.
#include <cblas.h>
#include <cmath>
#include <cstring>
#include <cublas_v2.h>

#include "tests/cuda/emulator/memory.h"
#include "tests/cuda/emulator/streams.h"

using namespace emulator;

struct cublasContext {
    cudaStream_t stream;
    bool has_workspace, uses_tf32;
};

namespace {

std::set<cublasHandle_t> handles;

// Column-major, as stored. A batch has one at each `stride`.
struct BlasMatrix {
    const char *name;
    const float *data;
    int rows, columns, leading;
    int64_t stride;
    bool transposed;

    int64_t span() const { return rows && columns ? (int64_t)leading * (columns - 1) + rows : 0; }
    int64_t batch_span(int batch) const { return stride * (batch - 1) + span(); }
};

struct BlasProduct {
    BlasMatrix a, b, c;
    int k, batch;
    float alpha, beta;
    bool uses_tf32;
};

BlasMatrix operand(const char *name, const void *data, cublasOperation_t operation, int rows,
                   int columns, int leading, int64_t stride) {
    bool transposed = operation != CUBLAS_OP_N;
    if (transposed) std::swap(rows, columns);
    return {name, (const float *)data, rows, columns, leading, stride, transposed};
}

cudaError_t check_matrix(const BlasMatrix &matrix, int batch) {
    if (matrix.leading < MAX(1, matrix.rows))
        return fault(cudaErrorInvalidValue, "the leading dimension of %s is %d, for %d rows",
                     matrix.name, matrix.leading, matrix.rows);
    // NVIDIA's reference forbids it, and cuBLAS 13.1 reads out of bounds with it on some cards.
    if (batch > 1 && matrix.stride <= 0)
        return fault(cudaErrorInvalidValue, "the stride of %s must be above 0", matrix.name);
    if (batch == 0 || matrix.span() == 0) return cudaSuccess;
    if ((uintptr_t)matrix.data % sizeof(float) == 0 &&
        is_allocated(matrix.data, matrix.batch_span(batch) * sizeof(float)))
        return cudaSuccess;
    return fault(cudaErrorInvalidValue,
                 "matrix %s, %d by %d with leading dimension %d, is out of bounds at %s",
                 matrix.name, matrix.rows, matrix.columns, matrix.leading,
                 describe_address(matrix.data).text);
}

// Exact for equal leading dimensions, which is how matrices come to interleave.
bool overlap(const BlasMatrix &x, int x_index, const BlasMatrix &y, int y_index) {
    int64_t distance = (y.data + y_index * y.stride) - (x.data + x_index * x.stride);
    if (distance < 0) return overlap(y, y_index, x, x_index);
    if (distance >= x.span() || y.span() == 0) return false;
    int64_t row = distance % x.leading, column = distance / x.leading;
    return x.leading != y.leading || row < x.rows ||
           (row + y.rows > x.leading && column + 1 < x.columns);
}

cudaError_t check_product(const BlasProduct &p) {
    if (p.c.rows < 0 || p.c.columns < 0 || p.k < 0 || p.batch < 0)
        return fault(cudaErrorInvalidValue, "a product has a negative size");
    for (const BlasMatrix &matrix : {p.a, p.b, p.c}) TRY(check_matrix(matrix, p.batch));
    for (int i = 0; i < p.batch; i++)
        for (int j = 0; j < p.batch; j++)
            if (overlap(p.c, i, p.a, j) || overlap(p.c, i, p.b, j) ||
                (i != j && overlap(p.c, i, p.c, j)))
                return fault(cudaErrorInvalidValue, "a product's output overlaps another matrix");
    return cudaSuccess;
}

int64_t operand_bytes(const BlasProduct &p) {
    int64_t floats = 0;
    for (const BlasMatrix &matrix : {p.a, p.b, p.c})
        floats += (int64_t)matrix.rows * matrix.columns;
    return floats * p.batch * (int64_t)sizeof(float);
}

// To 10 bits of fraction, with ties to even.
float round_to_tf32(float x) {
    if (!std::isfinite(x)) return x;
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits = (bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffu;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// One ensemble member as the arithmetic sees it, which may be a copy in `storage`.
BlasMatrix input(BlasMatrix matrix, int ensemble_index, bool uses_tf32,
                 std::vector<float> &storage) {
    matrix.data += ensemble_index * matrix.stride;
    if (!uses_tf32) return matrix;
    storage.clear();
    for (int64_t column = 0; column < matrix.columns; column++)
        for (int row = 0; row < matrix.rows; row++)
            storage.push_back(round_to_tf32(matrix.data[column * matrix.leading + row]));
    matrix.data = storage.data();
    matrix.leading = MAX(1, matrix.rows);
    return matrix;
}

void multiply(const BlasProduct &p) {
    std::vector<float> a_storage, b_storage;
    for (int ensemble_index = 0; ensemble_index < p.batch; ensemble_index++) {
        BlasMatrix a = input(p.a, ensemble_index, p.uses_tf32, a_storage);
        BlasMatrix b = input(p.b, ensemble_index, p.uses_tf32, b_storage);
        cblas_sgemm(CblasColMajor, a.transposed ? CblasTrans : CblasNoTrans,
                    b.transposed ? CblasTrans : CblasNoTrans, p.c.rows, p.c.columns, p.k, p.alpha,
                    a.data, a.leading, b.data, b.leading, p.beta,
                    (float *)p.c.data + ensemble_index * p.c.stride, p.c.leading);
    }
}

template <class Body> cublasStatus_t cublas_call(cublasHandle_t handle, Body body) {
    std::lock_guard<std::mutex> hold(card_lock);
    if (!handles.count(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
    cudaError_t status = sticky_error ? sticky_error : body();
    return status == cudaSuccess             ? CUBLAS_STATUS_SUCCESS
           : status == cudaErrorInvalidValue ? CUBLAS_STATUS_INVALID_VALUE
                                             : CUBLAS_STATUS_EXECUTION_FAILED;
}

} // namespace

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    std::lock_guard<std::mutex> hold(card_lock);
    if (card_status() || refuse_while_capturing("cublasCreate"))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    openblas_set_num_threads(1); // so that the bits do not depend on the machine's cores
    handles.insert(*handle = new cublasContext());
    count_created();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return cublas_call(handle, [&] {
        TRY(refuse_while_capturing("cublasDestroy"));
        handles.erase(handle);
        delete handle;
        count_destroyed();
        return wait_for_all_streams();
    });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    return cublas_call(handle, [&] {
        handle->stream = streamId;
        handle->has_workspace = false;
        return check_stream(streamId);
    });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    return cublas_call(handle, [&] {
        if (side_of(workspace) != Side::device || (uintptr_t)workspace % 256 != 0 ||
            !is_allocated(workspace, workspaceSizeInBytes))
            return fault(cudaErrorInvalidValue, "a workspace is device memory, aligned to 256");
        handle->has_workspace = true;
        return cudaSuccess;
    });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    return cublas_call(handle, [&] {
        handle->uses_tf32 = (mode & 0xf) == CUBLAS_TF32_TENSOR_OP_MATH; // the rest are flags
        return cudaSuccess;
    });
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
    *value = type == MAJOR_VERSION   ? CUBLAS_VER_MAJOR
             : type == MINOR_VERSION ? CUBLAS_VER_MINOR
                                     : CUBLAS_VER_PATCH;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusName(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS           ? "CUBLAS_STATUS_SUCCESS"
           : status == CUBLAS_STATUS_NOT_INITIALIZED ? "CUBLAS_STATUS_NOT_INITIALIZED"
           : status == CUBLAS_STATUS_INVALID_VALUE   ? "CUBLAS_STATUS_INVALID_VALUE"
                                                     : "CUBLAS_STATUS_EXECUTION_FAILED";
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                         cublasOperation_t transb, int m, int n, int k,
                                         const float *alpha, const float *A, int lda,
                                         long long strideA, const float *B, int ldb,
                                         long long strideB, const float *beta, float *C, int ldc,
                                         long long strideC, int batchCount) {
    return cublas_call(handle, [&] {
        TRY(check_stream(handle->stream));
        if (handle->stream->capture && !handle->has_workspace)
            return break_capture(*handle->stream->capture, cudaErrorStreamCaptureUnsupported,
                                 "a product without a workspace (cublasSetStream drops it)");
        BlasProduct product = {operand("A", A, transa, m, k, lda, strideA),
                               operand("B", B, transb, k, n, ldb, strideB),
                               operand("C", C, CUBLAS_OP_N, m, n, ldc, strideC),
                               k,
                               batchCount,
                               *alpha,
                               *beta,
                               handle->uses_tf32 && settings.compute_capability >= 80};
        TRY(check_product(product));
        counts.cublas_calls++;
        return submit(handle->stream, [product] {
            if (count_launch(operand_bytes(product))) multiply(product);
        });
    });
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const float *alpha,
                           const float *A, int lda, const float *B, int ldb, const float *beta,
                           float *C, int ldc) {
    return cublasSgemmStridedBatched(handle, transa, transb, m, n, k, alpha, A, lda, 0, B, ldb, 0,
                                     beta, C, ldc, 0, 1);
}
