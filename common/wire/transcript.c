#include "common/wire/transcript.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { TRANSCRIPT_VERSION = 1, MAX_MESSAGES = 64 };

static const char MAGIC[] = "RONDOJOB";

typedef struct {
    char magic[8];
    uint32_t version, protocol;
    uint64_t count;
} Preface;

// Each message is this, its payload, and the checksum of both, seeded with the one before.
typedef struct {
    uint64_t kind, job, hash, payload_bytes;
    int64_t round;
    uint32_t index, count;
    uint8_t exploration[sizeof((Message){0}.exploration)];
} MessageHeader;

static uint64_t checksum(uint64_t seed, const MessageHeader *header, const Blob *payload) {
    return XXH3_64bits_withSeed(header, sizeof *header, seed ^ blob_hash(payload));
}

// Payloads go straight to the file, since the handshake may be as large as all the data.
static bool write_messages(FILE *file, MessageQueue *messages) {
    Preface preface = {.version = TRANSCRIPT_VERSION,
                       .protocol = WIRE_PROTOCOL,
                       .count = (uint64_t)messages->count};
    memcpy(preface.magic, MAGIC, sizeof preface.magic);
    bool ok = fwrite(&preface, sizeof preface, 1, file) == 1;
    uint64_t sum = preface.count;
    for (Message m; ok && message_queue_pop(messages, &m); blob_release(&m.payload)) {
        size_t bytes = blob_size(m.payload);
        MessageHeader header = {m.kind, m.job, m.hash, bytes, m.round, m.index, m.count, {0}};
        memcpy(header.exploration, m.exploration, sizeof m.exploration);
        sum = checksum(sum, &header, m.payload);
        ok = fwrite(&header, sizeof header, 1, file) == 1 &&
             fwrite(blob_data(m.payload), 1, bytes, file) == bytes &&
             fwrite(&sum, sizeof sum, 1, file) == 1;
    }
    return ok;
}

bool transcript_write(const char *path, MessageQueue *messages, Error *err) {
    (void)unlink(path); // so that nothing is written through a link
    FILE *file = fopen(path, "wbxe");
    bool ok = file && write_messages(file, messages);
    if (file && fclose(file) != 0) ok = false;
    if (!ok) error_set(err, EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
    if (!ok && file) (void)unlink(path);
    message_queue_free(messages);
    return ok;
}

static bool read_message(MessageQueue *messages, FILE *file, size_t file_bytes, uint64_t *sum) {
    MessageHeader header;
    if (fread(&header, sizeof header, 1, file) != 1 || header.payload_bytes > file_bytes ||
        header.kind > MESSAGE_DISMISS)
        return false;
    Message message = {.kind = (MessageKind)header.kind,
                       .job = header.job,
                       .hash = header.hash,
                       .round = header.round,
                       .index = header.index,
                       .count = header.count};
    memcpy(message.exploration, header.exploration, sizeof message.exploration);
    size_t bytes = header.payload_bytes;
    if (bytes > 0) message.payload = blob_try_new(bytes);
    uint64_t seed = *sum;
    bool ok = bytes == 0 || (message.payload && fread(message.payload->data, bytes, 1, file) == 1);
    ok = ok && fread(sum, sizeof *sum, 1, file) == 1 &&
         *sum == checksum(seed, &header, message.payload);
    if (ok) message_queue_push(messages, &message);
    blob_release(&message.payload);
    return ok;
}

static bool read_messages(MessageQueue *messages, FILE *file, const char *path, Error *err) {
    struct stat info;
    Preface preface;
    if (fstat(fileno(file), &info) != 0 || fread(&preface, sizeof preface, 1, file) != 1 ||
        memcmp(preface.magic, MAGIC, sizeof preface.magic) != 0)
        return bad_input(err, "%s is not a job that a learner wrote", path);
    if (preface.version != TRANSCRIPT_VERSION || preface.protocol != WIRE_PROTOCOL)
        return bad_input(err, "%s was written by another version of Rondo", path);
    uint64_t sum = preface.count;
    bool ok = preface.count <= MAX_MESSAGES;
    for (uint64_t i = 0; ok && i < preface.count; i++)
        ok = read_message(messages, file, (size_t)info.st_size, &sum);
    return (ok && fgetc(file) == EOF) || bad_input(err, "%s is cut short or damaged", path);
}

bool transcript_read(MessageQueue *messages, const char *path, Error *err) {
    FILE *file = fopen(path, "rbe");
    if (!file) return bad_input(err, "cannot read %s: %s", path, strerror(errno));
    bool ok = read_messages(messages, file, path, err);
    (void)fclose(file);
    return ok;
}
