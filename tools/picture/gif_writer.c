#include "tools/picture/gif_writer.h"

#include <gif_lib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/picture/palette.h"

struct GifWriter {
    RondoImage latest;
    Palette palette;
    Buffer frames; // for each, the hundredths that it shows for, then its sized, compressed pixels
    double seconds;
};

GifWriter *gif_writer_new(uint32_t width, uint32_t height) {
    GifWriter *writer = NEW(GifWriter);
    writer->latest = picture_new(width, height);
    palette_init(&writer->palette);
    return writer;
}

void gif_writer_free(GifWriter *writer) {
    free(writer->latest.pixels);
    palette_free(&writer->palette);
    buffer_free(&writer->frames);
    free(writer);
}

bool gif_writer_add(GifWriter *writer, const RondoImage *frame, double seconds, Error *err) {
    size_t bytes = picture_bytes(frame), room = ZSTD_compressBound(bytes);
    CHECK(bytes == picture_bytes(&writer->latest));
    if (writer->frames.size + room > GIF_WRITER_MAX_BYTES)
        return bad_input(err, "the frames pass the limit of %s; record fewer, or smaller ones",
                         label_bytes(GIF_WRITER_MAX_BYTES).text);
    for (size_t at = 0; at < bytes; at += 3) {
        Color color = color_of_pixel(frame->pixels + at);
        if (!writer->frames.size || color != color_of_pixel(writer->latest.pixels + at))
            palette_see(&writer->palette, color);
    }
    memcpy(writer->latest.pixels, frame->pixels, bytes);

    // Rounding the clock, and not each delay, keeps the pace exact.
    double start = round(100 * writer->seconds);
    writer->seconds += seconds;
    buffer_add_u64(&writer->frames, (uint64_t)(round(100 * writer->seconds) - start));
    void *packed = memory_resize(NULL, room);
    size_t size = ZSTD_compress(packed, room, frame->pixels, bytes, 1);
    bool ok =
        !ZSTD_isError(size) || failure(err, "cannot compress a frame: %s", ZSTD_getErrorName(size));
    if (ok) buffer_add_sized(&writer->frames, packed, size);
    free(packed);
    return ok;
}

// Encoding ----------------------------------------------------------------------------------------

typedef struct {
    GifFileType *gif;
    int width, height;
    uint8_t transparent;
    uint8_t *shown, *next; // [height, width]  indices in the palette
    uint8_t *row;
} Encoder;

typedef struct {
    int left, top, right, bottom;
} Area;

static int append(GifFileType *gif, const GifByteType *data, int bytes) {
    buffer_add(gif->UserData, data, (size_t)bytes);
    return bytes;
}

static bool put_header(const Encoder *encoder, const Palette *palette) {
    GifColorType colors[PALETTE_MAX_COLORS + 1] = {{0}};
    for (int i = 0; i < palette->count; i++) {
        Color color = palette->colors[i];
        colors[i] = (GifColorType){(uint8_t)(color >> 16), (uint8_t)(color >> 8), (uint8_t)color};
    }
    int bits = GifBitSize(palette->count + 1);
    ColorMapObject map = {.ColorCount = 1 << bits, .BitsPerPixel = bits, .Colors = colors};
    static const char application[] = "NETSCAPE2.0";
    static const uint8_t loop_for_ever[] = {1, 0, 0};
    GifFileType *gif = encoder->gif;
    EGifSetGifVersion(gif, true);
    return EGifPutScreenDesc(gif, encoder->width, encoder->height, 8, 0, &map) &&
           EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE) &&
           EGifPutExtensionBlock(gif, sizeof application - 1, application) &&
           EGifPutExtensionBlock(gif, sizeof loop_for_ever, loop_for_ever) &&
           EGifPutExtensionTrailer(gif) && EGifPutComment(gif, PICTURE_MARK);
}

// A frame cannot be empty, so without a change this is one pixel.
static Area changed_area(const Encoder *encoder) {
    Area area = {encoder->width, encoder->height, 0, 0};
    for (int y = 0, at = 0; y < encoder->height; y++)
        for (int x = 0; x < encoder->width; x++, at++)
            if (encoder->next[at] != encoder->shown[at])
                area = (Area){MIN(area.left, x), MIN(area.top, y), MAX(area.right, x + 1), y + 1};
    return area.right ? area : (Area){0, 0, 1, 1};
}

static bool put_frame(const Encoder *encoder, int hundredths) {
    GraphicsControlBlock control = {.DisposalMode = DISPOSE_DO_NOT,
                                    .DelayTime = hundredths,
                                    .TransparentColor = encoder->transparent};
    GifByteType extension[4];
    int extension_bytes = (int)EGifGCBToExtension(&control, extension);
    Area area = changed_area(encoder);
    int width = area.right - area.left;
    bool ok = EGifPutExtension(encoder->gif, GRAPHICS_EXT_FUNC_CODE, extension_bytes, extension) &&
              EGifPutImageDesc(encoder->gif, area.left, area.top, width, area.bottom - area.top,
                               false, NULL);
    for (int y = area.top; ok && y < area.bottom; y++) {
        for (int x = 0, at = y * encoder->width + area.left; x < width; x++, at++) {
            bool same = encoder->next[at] == encoder->shown[at];
            encoder->row[x] = same ? encoder->transparent : encoder->next[at];
            encoder->shown[at] = encoder->next[at];
        }
        ok = EGifPutLine(encoder->gif, encoder->row, width);
    }
    return ok;
}

static bool put_frames(const Encoder *encoder, GifWriter *writer) {
    size_t bytes = picture_bytes(&writer->latest);
    memset(encoder->shown, encoder->transparent, bytes / 3);
    for (Reader in = reader_of(writer->frames.data, writer->frames.size); in.left;) {
        int hundredths = (int)reader_u64(&in);
        size_t size;
        const void *packed = reader_sized(&in, &size);
        CHECK(ZSTD_decompress(writer->latest.pixels, bytes, packed, size) == bytes);
        for (size_t i = 0; i < bytes / 3; i++)
            encoder->next[i] =
                palette_index(&writer->palette, color_of_pixel(writer->latest.pixels + 3 * i));
        if (!put_frame(encoder, hundredths)) return false;
    }
    return true;
}

bool gif_writer_encode(Buffer *out, GifWriter *writer, Error *err) {
    int cause = 0;
    GifFileType *gif = EGifOpen(out, append, &cause);
    if (!gif) return failure(err, "cannot make a GIF: %s", GifErrorString(cause));
    palette_choose(&writer->palette);
    size_t pixels = picture_bytes(&writer->latest) / 3;
    uint8_t *memory = NEW_ARRAY(uint8_t, 2 * pixels + writer->latest.width);
    Encoder encoder = {.gif = gif,
                       .width = (int)writer->latest.width,
                       .height = (int)writer->latest.height,
                       .transparent = (uint8_t)writer->palette.count,
                       .shown = memory,
                       .next = memory + pixels,
                       .row = memory + 2 * pixels};
    bool ok = (put_header(&encoder, &writer->palette) && put_frames(&encoder, writer)) ||
              failure(err, "cannot make a GIF: %s", GifErrorString(gif->Error));
    free(memory);
    bool closed = EGifCloseFile(gif, &cause);
    return ok && (closed || failure(err, "cannot finish the GIF: %s", GifErrorString(cause)));
}
