#include "common/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/memory.h"

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

void *buffer_extend(Buffer *buffer, size_t bytes) {
    size_t needed = buffer->size + bytes + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = MAX(needed, 2 * buffer->capacity);
        buffer->data = memory_resize(buffer->data, buffer->capacity);
    }
    buffer->size += bytes;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - bytes;
}

void buffer_add(Buffer *buffer, const void *data, size_t bytes) {
    void *room = buffer_extend(buffer, bytes);
    if (bytes) memcpy(room, data, bytes);
}

void buffer_add_u64(Buffer *buffer, uint64_t value) { buffer_add(buffer, &value, sizeof value); }

void buffer_add_sized(Buffer *buffer, const void *data, size_t bytes) {
    buffer_add_u64(buffer, bytes);
    buffer_add(buffer, data, bytes);
}

void buffer_print(Buffer *buffer, const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    CHECK(length >= 0);
    buffer_add(buffer, text, (size_t)length);
    free(text);
}

void buffer_add_shell_word(Buffer *buffer, const char *word) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (word[0] && word[strspn(word, plain)] == '\0') {
        buffer_print(buffer, "%s", word);
        return;
    }
    buffer_print(buffer, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_print(buffer, "'\\''");
        else
            buffer_add(buffer, word, 1);
    }
    buffer_print(buffer, "'");
}

Reader reader_of(const void *data, size_t bytes) { return (Reader){.next = data, .left = bytes}; }

const void *reader_take(Reader *reader, size_t bytes) {
    if (bytes > reader->left) reader->overrun = true;
    if (reader->overrun) return NULL;
    const void *taken = reader->next;
    if (bytes) reader->next += bytes;
    reader->left -= bytes;
    return taken;
}

void reader_copy(Reader *reader, void *out, size_t bytes) {
    const void *taken = reader_take(reader, bytes);
    if (taken)
        memcpy(out, taken, bytes);
    else
        memset(out, 0, bytes);
}

uint64_t reader_u64(Reader *reader) {
    uint64_t value;
    reader_copy(reader, &value, sizeof value);
    return value;
}

const void *reader_sized(Reader *reader, size_t *bytes) {
    *bytes = reader_u64(reader);
    const void *taken = reader_take(reader, *bytes);
    if (!taken) *bytes = 0;
    return taken;
}

bool reader_finished(const Reader *reader) { return !reader->overrun && reader->left == 0; }
