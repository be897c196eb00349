#include "common/base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "common/base/text.h"

enum { DOS_END_OF_FILE = 0x1a };

// Without a byte-order mark, the zero half of the first character gives UTF-16 away.
const char *encoding_of_wide_text(const void *text, size_t bytes) {
    const uint8_t *data = text;
    if (bytes < 2) return NULL;
    if ((data[0] == 0xff && data[1] == 0xfe) || (data[0] && !data[1])) return "UTF-16LE";
    if ((data[0] == 0xfe && data[1] == 0xff) || (!data[0] && data[1])) return "UTF-16BE";
    return NULL;
}

// Leaves a NUL where the conversion failed, so that the fault is reported with its line.
static bool convert(Buffer *out, const char *encoding, const void *data, size_t bytes) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return false;
    size_t room = 2 * bytes;
    char *from = (char *)data, *to = buffer_extend(out, room);
    bool whole = iconv(converter, &from, &bytes, &to, &room) != (size_t)-1;
    iconv_close(converter);
    out->size -= room;
    buffer_add(out, "", whole ? 0 : 1);
    return true;
}

static bool unify_lines(Buffer *text, const char *name, Error *err) {
    const char *next = text->data, *end = next + text->size;
    if (text_starts_with(next, "\xef\xbb\xbf")) next += 3;
    if (next < end && end[-1] == DOS_END_OF_FILE) end--;
    text->size = 0;
    for (int line = 1; next < end; next++) {
        char c = *next;
        if (c == '\r' && next[1] == '\n') continue;
        if (c == '\r') c = '\n';
        if ((unsigned char)c < ' ' && c != '\n' && c != '\t' && c != '\f')
            return bad_input(err, "%s:%d: this is not text; save the file as UTF-8", name, line);
        line += c == '\n';
        text->data[text->size++] = c;
    }
    text->data[text->size] = '\0';
    return true;
}

bool encoding_decode(Buffer *out, const void *data, size_t bytes, const char *name, Error *err) {
    const char *encoding = encoding_of_wide_text(data, bytes);
    if (!encoding)
        buffer_add(out, data, bytes);
    else if (!convert(out, encoding, data, bytes))
        return failure(err, "%s: cannot convert from %s: %s", name, encoding, strerror(errno));
    return unify_lines(out, name, err);
}
