#include "common/wire/frames.h"

#include <errno.h>
#include <string.h>

#include "common/base/error.h"

enum { COPY_BELOW_BYTES = 16 << 10 };

bool option_set(void *zmq, int option, int value) {
    return zmq_setsockopt(zmq, option, &value, sizeof value) == 0;
}

bool frame_receive(void *zmq, zmq_msg_t *frame) {
    while (zmq_msg_recv(frame, zmq, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR) return false;
    return true;
}

static void release_chunk(void *data, void *owner) {
    (void)data;
    blob_release((Blob **)&owner);
}

bool frame_send(void *zmq, const void *data, size_t bytes, Blob *owner, bool more) {
    zmq_msg_t frame;
    if (owner && bytes >= COPY_BELOW_BYTES) {
        CHECK(zmq_msg_init_data(&frame, (void *)data, bytes, release_chunk, blob_share(owner)) ==
              0);
    } else {
        CHECK(zmq_msg_init_size(&frame, bytes) == 0);
        memcpy(zmq_msg_data(&frame), data, bytes);
    }
    while (zmq_msg_send(&frame, zmq, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0) {
        if (errno == EINTR) continue;
        CHECK(zmq_msg_close(&frame) == 0);
        return false;
    }
    return true;
}

void close_after(void *zmq, double linger) {
    if (zmq) CHECK(option_set(zmq, ZMQ_LINGER, (int)(1000 * linger)) && zmq_close(zmq) == 0);
}

void context_end(void *context) {
    while (context && zmq_ctx_term(context) != 0) CHECK(errno == EINTR);
}
