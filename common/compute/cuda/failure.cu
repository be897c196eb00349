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

bool card_ok(Card *card, cudaError_t status, const char *what) {
    if (status == cudaSuccess) return true;
    char reason[256];
    text_format(reason, sizeof reason, "%s (%s)", cudaGetErrorString(status),
                cudaGetErrorName(status));
    card_fail(card, what, reason);
    (void)cudaGetLastError();
    return false;
}

bool card_ok(Card *card, cublasStatus_t status, const char *what) {
    if (status == CUBLAS_STATUS_SUCCESS) return true;
    card_fail(card, what, cublasGetStatusName(status));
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
