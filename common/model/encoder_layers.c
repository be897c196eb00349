// The shapes of an encoder's layers.
#include "common/model/encoder_layers.h"

// Bounds what a back end may build from one image: its patches, or a padded copy.
enum { MAX_UNFOLDED = 1 << 28 };

Label label_shape(FieldForm form, ImageShape shape) {
    Label label;
    if (form == FORM_IMAGE)
        text_format(label.text, sizeof label.text, "image %dx%dx%d", shape.height, shape.width,
                    shape.channels);
    else if (form == FORM_SEQUENCE)
        text_format(label.text, sizeof label.text, "sequence %dx%d", shape.width, shape.channels);
    else
        text_format(label.text, sizeof label.text, "flat %d", shape.channels);
    return label;
}

Chain encoder_chain(const EncoderSpec *spec, int field) {
    Chain chain = {.out = spec->fields[field].shape};
    for (int i = 0; i < spec->layer_count && spec->layers[i].field <= field; i++) {
        chain.end = i + 1;
        if (spec->layers[i].field < field)
            chain.begin = i + 1;
        else
            chain.out = spec->layers[i].window.out;
    }
    return chain;
}

// Along one axis; 0 if the kernel does not fit. Of an odd padding, the larger half comes after.
static int slide(int *pad_before, int length, int kernel, int stride, bool same) {
    if (!same) return length < kernel ? 0 : (length - kernel) / stride + 1;
    int places = (int)ceil_div(length, stride);
    *pad_before = MAX((places - 1) * stride + kernel - length, 0) / 2;
    return places;
}

static ImageWindow window_of(const LayerOptions *options, FieldForm form, ImageShape in) {
    bool convolves = options->kind == ENCODER_CONV;
    ImageWindow w = {.in = in,
                     .height = options->size,
                     .width = options->width ? options->width : options->size};
    if (form == FORM_SEQUENCE) w.height = 1;
    w.stride_x = convolves ? options->stride : w.width;
    w.stride_y = convolves && form == FORM_IMAGE ? options->stride : w.height;
    w.out.height = slide(&w.pad_top, in.height, w.height, w.stride_y, options->same);
    w.out.width = slide(&w.pad_left, in.width, w.width, w.stride_x, options->same);
    w.out.channels = convolves ? options->filters : in.channels;
    return w;
}

static bool is_too_large(const ImageWindow *w) {
    double patches = (double)image_pixels(w->out) * (double)window_patch_size(w);
    double padded = (double)(w->in.height + w->height - 1) * (w->in.width + w->width - 1) *
                    MAX(w->in.channels, w->out.channels);
    return image_size(w->out) > NET_MAX_INPUTS || MAX(patches, padded) > MAX_UNFOLDED;
}

static bool fit_window(ImageWindow *window, const LayerOptions *options, FieldForm form,
                       ImageShape in, Error *err) {
    if (form == FORM_FLAT) return bad_input(err, "only a sequence or an image takes layers");
    if (form == FORM_SEQUENCE && options->width)
        return bad_input(err, "a window on a sequence has one size, not two");
    if (MAX(options->size, MAX(options->width, options->stride)) > ENCODER_MAX_KERNEL)
        return bad_input(err, "windows and strides go up to %d", ENCODER_MAX_KERNEL);
    if (options->filters > ENCODER_MAX_FILTERS)
        return bad_input(err, "a convolution takes at most %d filters", ENCODER_MAX_FILTERS);
    *window = window_of(options, form, in);
    if (image_pixels(window->out) == 0)
        return bad_input(err, "a window of %dx%d does not fit", window->height, window->width);
    if (is_too_large(window))
        return bad_input(err, "it is too large: a layer makes at most %d numbers, and reads %d",
                         NET_MAX_INPUTS, MAX_UNFOLDED);
    return true;
}

// The norm of a single number is zero, whatever the input.
static bool check_norm(const EncoderLayer *layer, Error *err) {
    return !layer->normalized || layer->window.out.channels > 1 ||
           bad_input(err, "a convolution with layer norm takes at least 2 filters");
}

bool encoder_add_layer(EncoderSpec *spec, int field, const LayerOptions *options, Error *err) {
    if (spec->layer_count == ENCODER_MAX_LAYERS)
        return bad_input(err, "an encoder takes at most %d layers in all", ENCODER_MAX_LAYERS);
    Chain chain = encoder_chain(spec, field);
    FieldForm form = spec->fields[field].form;
    EncoderLayer layer = {options->kind, field, .same = options->same,
                          .normalized = options->normalized, .activation = options->activation};
    if (!fit_window(&layer.window, options, form, chain.out, err) || !check_norm(&layer, err))
        return failure_in(err, "layer %d of '%s', on %s", chain.end - chain.begin + 1,
                          spec->fields[field].name, label_shape(form, chain.out).text);
    spec->layers[spec->layer_count++] = layer;
    return true;
}

bool encoder_normalize(EncoderSpec *spec, Error *err) {
    for (int i = 0; i < spec->layer_count; i++) {
        spec->layers[i].normalized = spec->layers[i].kind == ENCODER_CONV;
        if (!check_norm(&spec->layers[i], err)) return false;
    }
    return encoder_check_size(spec, err);
}

bool encoder_check_size(const EncoderSpec *spec, Error *err) {
    if (encoder_features(spec) > NET_MAX_INPUTS)
        return bad_input(err, "an encoder makes at most %d features, not %d", NET_MAX_INPUTS,
                         encoder_features(spec));
    if (encoder_model(spec, (ModelInit){0}).tensors.floats > NET_MAX_WEIGHTS)
        return bad_input(err, "an encoder takes at most %d weights", NET_MAX_WEIGHTS);
    return true;
}

int encoder_inputs(const EncoderSpec *spec) {
    int64_t count = 0;
    for (int f = 0; f < spec->field_count; f++) count += image_size(spec->fields[f].shape);
    return (int)count;
}

int encoder_features(const EncoderSpec *spec) {
    int64_t count = 0;
    for (int f = 0; f < spec->field_count; f++) count += image_size(encoder_chain(spec, f).out);
    return (int)count;
}
