// Writes a policy that a test has made.
#pragma once

#include "common/policy/policy_file.h"

static inline bool policy_file_write(const PolicyFile *file, const char *path, Error *err) {
    Buffer bytes = {0};
    bool ok = policy_file_encode(&bytes, file, err) ? file_write(path, bytes.data, bytes.size, err)
                                                    : failure_in(err, "cannot write %s", path);
    buffer_free(&bytes);
    return ok;
}
