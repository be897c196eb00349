// Bytes being put together (Buffer) and taken apart (Reader). Numbers are little-endian.
#pragma once

#include "common/base/portable.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files and messages are little-endian");

// Starts as {0}. Once anything is added, a NUL follows the contents.
typedef struct {
    char *data;
    size_t size, capacity;
} Buffer;

void buffer_free(Buffer *buffer);
void *buffer_extend(Buffer *buffer, size_t bytes); // returns the new bytes, unset
void buffer_add(Buffer *buffer, const void *data, size_t bytes);
void buffer_add_u64(Buffer *buffer, uint64_t value);
void buffer_add_sized(Buffer *buffer, const void *data, size_t bytes); // its length, then itself
void buffer_print(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

// Adds `word` so that a shell reads it back as one word, whatever it holds.
void buffer_add_shell_word(Buffer *buffer, const char *word);

// Reading past the end gives zeros or NULL and sets `overrun`, so a caller checks once.
typedef struct {
    const uint8_t *next;
    size_t left;
    bool overrun;
} Reader;

Reader reader_of(const void *data, size_t bytes);
const void *reader_take(Reader *reader, size_t bytes);
void reader_copy(Reader *reader, void *out, size_t bytes);
uint64_t reader_u64(Reader *reader);
const void *reader_sized(Reader *reader, size_t *bytes);
bool reader_finished(const Reader *reader); // all was read, and no more
