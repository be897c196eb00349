#include "common/policy/encoding.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/data/observation.h"

_Static_assert((int)SPACES_MAX_FIELDS <= ENCODER_MAX_FIELDS, "an encoder takes every field");

static bool is_image(const Field *field) { return field->rank == 2 || field->rank == 3; }

int field_pixels(const Field *field) {
    return is_image(field) ? field->shape[0] * field->shape[1] : 1;
}

static EncoderField encoder_field(const Field *field) {
    int frame = field_frame_size(field), stacked = field->history * (frame / field_pixels(field));
    EncoderField out = {.form = FORM_FLAT, .shape = {1, 1, stacked}};
    if (is_image(field))
        out = (EncoderField){"", FORM_IMAGE, {field->shape[0], field->shape[1], stacked}};
    else if (field->rank <= 1 && field->history > 1)
        out = (EncoderField){"", FORM_SEQUENCE, {1, field->history, frame}};
    text_copy(out.name, sizeof out.name, field->name);
    return out;
}

bool encoder_for_spaces(EncoderSpec *spec, const Spaces *spaces, const char *text, Error *err) {
    *spec = (EncoderSpec){.field_count = spaces->field_count};
    for (int f = 0; f < spaces->field_count; f++)
        spec->fields[f] = encoder_field(&spaces->fields[f]);
    bool chosen = strcasecmp(text, "auto") == 0;
    return (chosen ? encoder_choose(spec, err) : encoder_parse(spec, text, err)) ||
           failure_in(err, "net.encoder");
}

void field_convert(float *restrict input, const Field *field, const void *restrict values,
                   int64_t count) {
    if (field->type == FIELD_F32) {
        memcpy(input, values, (size_t)count * sizeof(float));
        return;
    }
    float scale = observation_scale(field->high);
    const uint8_t *bytes = values;
    for (int64_t i = 0; i < count; i++) input[i] = observation_from_u8(bytes[i], scale);
}

bool field_is_interleaved(const Field *field) {
    return field->history > 1 && field_pixels(field) > 1;
}

void field_interleave(float *input, const Field *field, const void *frames) {
    int64_t frame_size = field_frame_size(field);
    int history = field->history, pixels = field_pixels(field), depth = (int)frame_size / pixels;
    bool is_u8 = field->type == FIELD_U8;
    float scale = is_u8 ? observation_scale(field->high) : 1.0f;
    for (int frame = 0; frame < history; frame++)
        for (int channel = 0; channel < depth; channel++)
            for (int pixel = 0; pixel < pixels; pixel++) {
                int64_t from = frame * frame_size + (int64_t)pixel * depth + channel;
                input[observation_place(history, depth, frame, pixel) + channel] =
                    observation_read(frames, from, is_u8, scale);
            }
}
