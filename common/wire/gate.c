#include "common/wire/gate.h"

#include <string.h>

#include "common/base/text.h"
#include "common/wire/frames.h"

#define ZAP_DOMAIN "rondo"

// ZMQ_ZAP_ENFORCE_DOMAIN, which zmq.h names only for draft builds. Without it, a socket that finds
// no handler admits everyone.
enum { REQUIRE_HANDLER = 93 };

enum { PART_ID = 1, PART_ADDRESS = 3, PART_KEY = 6, REQUEST_PARTS };

typedef struct {
    char bytes[96]; // with a NUL after them
    size_t size;
} ZapFrame;

static bool set_key(void *zmq, int option, const Key *key) {
    return zmq_setsockopt(zmq, option, key->bytes, sizeof key->bytes) == 0;
}

void *gate_open(void *context, void *router, const Keys *keys) {
    void *gate = zmq_socket(context, ZMQ_REP);
    if (gate && option_set(gate, ZMQ_LINGER, 0) && zmq_bind(gate, "inproc://zeromq.zap.01") == 0 &&
        zmq_setsockopt(router, ZMQ_ZAP_DOMAIN, ZAP_DOMAIN, strlen(ZAP_DOMAIN)) == 0 &&
        option_set(router, REQUIRE_HANDLER, 1) &&
        (!keys || (option_set(router, ZMQ_CURVE_SERVER, 1) &&
                   set_key(router, ZMQ_CURVE_SECRETKEY, &keys->own.secret))))
        return gate;
    close_after(gate, 0);
    return NULL;
}

bool gate_present_keys(void *dealer, const Keys *keys) {
    return set_key(dealer, ZMQ_CURVE_SERVERKEY, &keys->learner) &&
           set_key(dealer, ZMQ_CURVE_PUBLICKEY, &keys->own.public_key) &&
           set_key(dealer, ZMQ_CURVE_SECRETKEY, &keys->own.secret);
}

static bool receive_request(void *gate, ZapFrame parts[REQUEST_PARTS]) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    int count = 0;
    for (bool more = true; more && frame_receive(gate, &frame); count++) {
        more = zmq_msg_more(&frame);
        if (count >= REQUEST_PARTS) continue;
        parts[count].size = MIN(zmq_msg_size(&frame), sizeof parts->bytes - 1);
        memcpy(parts[count].bytes, zmq_msg_data(&frame), parts[count].size);
    }
    CHECK(zmq_msg_close(&frame) == 0);
    return count > 0;
}

static int zap_status(const ZapFrame *offered, const Keys *keys, Error *why) {
    Key key;
    memcpy(&key, offered->bytes, sizeof key);
    bool allowed = false;
    if (offered->size == sizeof key && !keys_allow(&allowed, keys, &key, why))
        return GATE_UNDECIDED;
    if (allowed) return GATE_ALLOWED;
    error_set(why, EXIT_FAILED, "its key is not in %s",
              path_join(keys->folder.text, KEYS_ALLOWED).text);
    return GATE_UNLISTED;
}

// A reply that cannot be sent admits nobody.
static void reply(void *gate, const ZapFrame *id, int status) {
    char code[8];
    text_format(code, sizeof code, "%d", status);
    (void)(frame_send(gate, "1.0", 3, NULL, true) &&
           frame_send(gate, id->bytes, id->size, NULL, true) &&
           frame_send(gate, code, strlen(code), NULL, true) &&
           frame_send(gate, "", 0, NULL, true) && // the status's text
           frame_send(gate, "", 0, NULL, true) && // the user
           frame_send(gate, "", 0, NULL, false)); // metadata
}

GateResult gate_answer(void *gate, const Keys *keys, Error *why) {
    ZapFrame parts[REQUEST_PARTS] = {0};
    if (!receive_request(gate, parts)) return GATE_IDLE;
    int status = zap_status(&parts[PART_KEY], keys, why);
    reply(gate, &parts[PART_ID], status);
    if (status == GATE_ALLOWED) return GATE_ADMITTED;
    error_prefix(why, "from %s", parts[PART_ADDRESS].bytes);
    return GATE_REFUSED;
}

bool gate_is_asked(void *gate) {
    return zmq_poll(&(zmq_pollitem_t){.socket = gate, .events = ZMQ_POLLIN}, 1, 0) > 0;
}

void gate_decide(void *gate, bool admit) {
    ZapFrame parts[REQUEST_PARTS] = {0};
    if (receive_request(gate, parts))
        reply(gate, &parts[PART_ID], admit ? GATE_ALLOWED : GATE_UNDECIDED);
}
