#include "common/base/encoding.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <uchardet/uchardet.h>

#include "common/base/text.h"

// uchardet does not recognize UTF-16 without a byte-order mark; the first character's zero half
// does.
const char *encoding_of_wide_text(const void *text, size_t bytes) {
    const uint8_t *data = text;
    if (bytes < 2) return NULL;
    if ((data[0] == 0xff && data[1] == 0xfe) || (data[0] && !data[1])) return "UTF-16LE";
    if ((data[0] == 0xfe && data[1] == 0xff) || (!data[0] && data[1])) return "UTF-16BE";
    return NULL;
}

iconv_t encoding_open(const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter == -1 ? NULL : converter;
}

// Appends as much as can be converted, and returns whether that was all.
static bool convert(Buffer *out, iconv_t converter, const void *data, size_t bytes) {
    size_t room = 3 * bytes;
    char *from = (char *)data, *to = buffer_extend(out, room);
    bool whole = iconv(converter, &from, &bytes, &to, &room) != (size_t)-1;
    out->size -= room;
    buffer_add(out, "", 0);
    return whole;
}

static bool is_utf8(const char *text, size_t bytes) {
    json_t *string = json_stringn(text, bytes);
    json_decref(string);
    return string != NULL;
}

static iconv_t open_detected(const char *sample, size_t bytes) {
    uchardet_t detector = uchardet_new();
    (void)uchardet_handle_data(detector, sample, bytes); // if it fails, it names nothing
    uchardet_data_end(detector);
    const char *name = uchardet_get_charset(detector);
    // As browsers do, since a euro sign may come after the sample.
    if (text_equal(name, "ISO-8859-1")) name = "WINDOWS-1252";
    iconv_t converter = name[0] ? encoding_open(name) : NULL;
    uchardet_delete(detector);
    return converter;
}

const char *recoder_to_utf8(Recoder *recoder, const char *text, size_t *bytes, size_t sample) {
    if (is_utf8(text, *bytes)) return text; // uchardet often misnames short UTF-8
    if (!recoder->detected) recoder->converter = open_detected(text, sample);
    recoder->detected = true;
    recoder->text.size = 0;
    if (!recoder->converter || !convert(&recoder->text, recoder->converter, text, *bytes))
        return text;
    *bytes = recoder->text.size;
    return recoder->text.data;
}

void recoder_free(Recoder *recoder) {
    if (recoder->converter) iconv_close(recoder->converter);
    buffer_free(&recoder->text);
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
    if (encoding) {
        iconv_t converter = encoding_open(encoding);
        if (!converter)
            return failure(err, "%s: cannot convert from %s: %s", name, encoding, strerror(errno));
        // A NUL marks where the conversion failed, so that the fault is reported with its line.
        if (!convert(out, converter, data, bytes)) buffer_add(out, "", 1);
        iconv_close(converter);
    } else {
        buffer_add(out, data, bytes);
    }
    return unify_lines(out, name, err);
}
