// An encoder's description as text: in the config, and in a policy's JSON.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/model/encoder.h"
#include "common/model/encoder_layers.h"

enum { WORD_SIZE = 40, EVERY_FIELD = -1 };

static const char *const kind_names[] = {
    [ENCODER_CONV] = "conv", [ENCODER_MAX_POOL] = "maxpool", [ENCODER_AVERAGE_POOL] = "avgpool"};
static const char *const activation_names[] = {
    [ACTIVATION_NONE] = "linear", [ACTIVATION_RELU] = "relu", [ACTIVATION_TANH] = "tanh"};

// A word is a run of letters, digits and '_', or any one other character. The last is empty.
typedef struct {
    char word[WORD_SIZE];
    const char *rest;
} Words;

static const char *skip_spaces(const char *text) {
    while (isspace((uint8_t)*text)) text++;
    return text;
}

static void advance(Words *words) {
    const char *start = skip_spaces(words->rest), *end = start;
    while (isalnum((uint8_t)*end) || *end == '_' || (uint8_t)*end > 0x7f) end++;
    if (end == start && *end) end++;
    text_format(words->word, sizeof words->word, "%.*s", (int)MIN(end - start, WORD_SIZE), start);
    text_make_printable(words->word);
    words->rest = end;
}

static bool take(Words *words, const char *word) {
    if (strcasecmp(words->word, word) != 0) return false;
    advance(words);
    return true;
}

// Its index, or -1.
static int take_one_of(Words *words, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (take(words, names[i])) return i;
    return -1;
}

static bool expected(const Words *words, const char *what, Error *err) {
    if (!words->word[0]) return bad_input(err, "expected %s at the end", what);
    return bad_input(err, "expected %s, not '%s'", what, words->word);
}

// Reads `min` to `max` positive numbers joined by 'x'.
static bool take_sizes(Words *words, int *const *sizes, int min, int max) {
    char *at = words->word;
    for (int count = 1; count <= max && isdigit((uint8_t)*at); count++) {
        long size = strtol(at, &at, 10);
        if (size < 1 || size > INT32_MAX) return false;
        *sizes[count - 1] = (int)size;
        if (!*at && count >= min) return advance(words), true;
        if (tolower((uint8_t)*at++) != 'x') return false;
    }
    return false;
}

static bool parse_convolution(LayerOptions *options, Words *words, Error *err) {
    if (!take_sizes(words, (int *[]){&options->filters, &options->size, &options->width}, 2, 3))
        return expected(words, "filters and a kernel size, such as 32x3", err);
    options->activation = ACTIVATION_RELU;
    while (words->word[0] && !text_equal(words->word, ",")) {
        int activation = take_one_of(words, activation_names, COUNT_OF(activation_names));
        if (activation >= 0)
            options->activation = (Activation)activation;
        else if (take(words, "same"))
            options->same = true;
        else if (take(words, "valid"))
            options->same = false;
        else if (take(words, "norm"))
            options->normalized = true;
        else if (!take(words, "stride"))
            return expected(words, "stride N, same, valid, norm, relu, tanh, linear or a comma",
                            err);
        else if (!take_sizes(words, (int *[]){&options->stride}, 1, 1))
            return expected(words, "a stride, such as 2", err);
    }
    return true;
}

static bool parse_layer(LayerOptions *options, Words *words, Error *err) {
    int kind = take_one_of(words, kind_names, COUNT_OF(kind_names));
    if (kind < 0) return expected(words, "conv, maxpool or avgpool", err);
    *options = (LayerOptions){.kind = (EncoderLayerKind)kind, .stride = 1};
    if (kind == ENCODER_CONV) return parse_convolution(options, words, err);
    return take_sizes(words, (int *[]){&options->size, &options->width}, 1, 2) ||
           expected(words, "a window size, such as 2", err);
}

// The layers as they were written, each with its field.
typedef struct {
    int count;
    LayerOptions layers[ENCODER_MAX_LAYERS];
    int fields[ENCODER_MAX_LAYERS];
    bool named[ENCODER_MAX_FIELDS];
} WrittenLayers;

static bool with_fields(const EncoderSpec *spec, Error *err) {
    for (int f = 0; f < spec->field_count; f++) {
        const EncoderField *field = &spec->fields[f];
        error_set(err, EXIT_BAD_INPUT, "%s%s %s (%s)", err->text, f ? "," : "; the fields are",
                  field->name, label_shape(field->form, field->shape).text);
    }
    return false;
}

static bool parse_name(int *field, WrittenLayers *written, Words *words, const EncoderSpec *spec,
                       Error *err) {
    int f = 0;
    while (f < spec->field_count && !text_equal(spec->fields[f].name, words->word)) f++;
    if (f == spec->field_count)
        return bad_input(err, "there is no field '%s'", words->word) || with_fields(spec, err);
    if (written->named[f]) return bad_input(err, "the field '%s' is named twice", words->word);
    written->named[f] = true;
    *field = f;
    advance(words);
    return take(words, ":");
}

static bool parse_layers(WrittenLayers *written, Words *words, const EncoderSpec *spec,
                         Error *err) {
    int field = EVERY_FIELD;
    while (words->word[0]) {
        if (*skip_spaces(words->rest) == ':' && !parse_name(&field, written, words, spec, err))
            return false;
        if (!take(words, "none")) {
            if (written->count == ENCODER_MAX_LAYERS)
                return bad_input(err, "an encoder takes at most %d layers", ENCODER_MAX_LAYERS);
            written->fields[written->count] = field;
            if (!parse_layer(&written->layers[written->count++], words, err)) return false;
        }
        if (words->word[0] && !take(words, ",")) return expected(words, "a comma", err);
    }
    return true;
}

bool encoder_parse(EncoderSpec *spec, const char *text, Error *err) {
    Words words = {.rest = text};
    WrittenLayers written = {0};
    advance(&words);
    spec->layer_count = 0;
    if (!parse_layers(&written, &words, spec, err)) return false;

    bool unused = written.count > 0 && written.fields[0] == EVERY_FIELD;
    for (int f = 0; f < spec->field_count; f++) {
        bool takes_unnamed = !written.named[f] && spec->fields[f].form != FORM_FLAT;
        if (takes_unnamed) unused = false;
        for (int i = 0; i < written.count; i++)
            if (written.fields[i] == (takes_unnamed ? EVERY_FIELD : f) &&
                !encoder_add_layer(spec, f, &written.layers[i], err))
                return false;
    }
    if (unused)
        return bad_input(err, "no sequence or image is left for the layers that name no field") ||
               with_fields(spec, err);
    return encoder_check_size(spec, err);
}

static void print_layer(Buffer *out, const EncoderLayer *layer, FieldForm form) {
    const ImageWindow *window = &layer->window;
    buffer_print(out, "%s ", kind_names[layer->kind]);
    if (layer->kind == ENCODER_CONV) buffer_print(out, "%dx", window->out.channels);
    if (form == FORM_IMAGE && window->height != window->width)
        buffer_print(out, "%dx", window->height);
    buffer_print(out, "%d", window->width);
    if (layer->kind != ENCODER_CONV) return;
    if (window->stride_x > 1) buffer_print(out, " stride %d", window->stride_x);
    buffer_print(out, "%s%s %s", layer->same ? " same" : "", layer->normalized ? " norm" : "",
                 activation_names[layer->activation]);
}

void encoder_print(Buffer *out, const EncoderSpec *spec) {
    if (spec->layer_count == 0) buffer_print(out, "none");
    for (int i = 0; i < spec->layer_count; i++) {
        const EncoderField *field = &spec->fields[spec->layers[i].field];
        if (i > 0) buffer_print(out, ", ");
        if (i == encoder_chain(spec, spec->layers[i].field).begin)
            buffer_print(out, "%s: ", field->name);
        print_layer(out, &spec->layers[i], field->form);
    }
}
