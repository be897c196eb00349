// Failures are sticky: the first is kept for `check`, and later operations do nothing.
#include <string.h>

#include "common/base/text.h"
#include "common/compute/cuda/card.cuh"

void card_fail(Card *card, const char *what, const char *reason) {
    int without_arguments = (int)strcspn(what, "(");
    pthread_mutex_lock(&card->failure_lock);
    if (!card->failed)
        error_set(&card->first_failure, EXIT_FAILED, "%s failed in %.*s: %s", card->device.name,
                  without_arguments, what, reason);
    card->failed = true;
    pthread_mutex_unlock(&card->failure_lock);
}

static const char *way_around(const Card *card) {
    return card->options.tf32 ? "; run.tf32=false avoids the tensor-core kernels" : "";
}

bool card_ok(Card *card, cudaError_t status, const char *what) {
    if (status == cudaSuccess) return true;
    char reason[256];
    // These ruin the context, so that nothing can fall back, and any later call may report them.
    bool by_a_kernel = status == cudaErrorIllegalAddress || status == cudaErrorMisalignedAddress ||
                       status == cudaErrorIllegalInstruction || status == cudaErrorLaunchFailure;
    text_format(reason, sizeof reason, "%s (%s)%s", cudaGetErrorString(status),
                cudaGetErrorName(status), by_a_kernel ? way_around(card) : "");
    card_fail(card, what, reason);
    (void)cudaGetLastError();
    return false;
}

bool card_ok(Card *card, cublasStatus_t status, const char *what) {
    if (status == CUBLAS_STATUS_SUCCESS) return true;
    char reason[256];
    text_format(reason, sizeof reason, "%s%s", cublasGetStatusName(status),
                status == CUBLAS_STATUS_EXECUTION_FAILED ? way_around(card) : "");
    card_fail(card, what, reason);
    return false;
}

// `err` may be NULL.
bool card_check(Device *device, Error *err) {
    Card *card = card_of(device);
    pthread_mutex_lock(&card->failure_lock);
    bool failed = card->failed;
    if (failed && err) *err = card->first_failure;
    pthread_mutex_unlock(&card->failure_lock);
    return !failed;
}

bool card_enter(Card *card) {
    return card_check(&card->device, NULL) && TRY(card, cudaSetDevice(card->options.card));
}
