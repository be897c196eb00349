// The shapes of an encoder's layers, and where their weights lie.
#include "common/nn/encoder_layers.h"

#include <string.h>

#include "common/base/rng.h"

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

static ImageWindow window_of(const LayerWish *wish, FieldForm form, ImageShape in) {
    bool convolves = wish->kind == ENCODER_CONV;
    ImageWindow w = {
        .in = in, .height = wish->size, .width = wish->width ? wish->width : wish->size};
    if (form == FORM_SEQUENCE) w.height = 1;
    w.stride_x = convolves ? wish->stride : w.width;
    w.stride_y = convolves && form == FORM_IMAGE ? wish->stride : w.height;
    w.out.height = slide(&w.pad_top, in.height, w.height, w.stride_y, wish->same);
    w.out.width = slide(&w.pad_left, in.width, w.width, w.stride_x, wish->same);
    w.out.channels = convolves ? wish->filters : in.channels;
    return w;
}

static bool is_too_large(const ImageWindow *w) {
    double patches = (double)image_pixels(w->out) * (double)window_patch_size(w);
    double padded = (double)(w->in.height + w->height - 1) * (w->in.width + w->width - 1) *
                    MAX(w->in.channels, w->out.channels);
    return image_size(w->out) > NET_MAX_INPUTS || MAX(patches, padded) > MAX_UNFOLDED;
}

static bool fit_window(ImageWindow *window, const LayerWish *wish, FieldForm form, ImageShape in,
                       Error *err) {
    if (form == FORM_FLAT) return bad_input(err, "only a sequence or an image takes layers");
    if (form == FORM_SEQUENCE && wish->width)
        return bad_input(err, "a window on a sequence has one size, not two");
    if (MAX(wish->size, MAX(wish->width, wish->stride)) > ENCODER_MAX_KERNEL)
        return bad_input(err, "windows and strides go up to %d", ENCODER_MAX_KERNEL);
    if (wish->filters > ENCODER_MAX_FILTERS)
        return bad_input(err, "a convolution takes at most %d filters", ENCODER_MAX_FILTERS);
    *window = window_of(wish, form, in);
    if (image_pixels(window->out) == 0)
        return bad_input(err, "a window of %dx%d does not fit", window->height, window->width);
    if (is_too_large(window))
        return bad_input(err, "it is too large: a layer makes at most %d numbers, and reads %d",
                         NET_MAX_INPUTS, MAX_UNFOLDED);
    return true;
}

bool encoder_add_layer(EncoderSpec *spec, int field, const LayerWish *wish, Error *err) {
    if (spec->layer_count == ENCODER_MAX_LAYERS)
        return bad_input(err, "an encoder takes at most %d layers in all", ENCODER_MAX_LAYERS);
    Chain chain = encoder_chain(spec, field);
    FieldForm form = spec->fields[field].form;
    EncoderLayer layer = {wish->kind, field, .same = wish->same, .activation = wish->activation};
    if (!fit_window(&layer.window, wish, form, chain.out, err))
        return failure_in(err, "layer %d of '%s', on %s", chain.end - chain.begin + 1,
                          spec->fields[field].name, label_shape(form, chain.out).text);
    spec->layers[spec->layer_count++] = layer;
    return true;
}

bool encoder_check_size(const EncoderSpec *spec, Error *err) {
    if (encoder_features(spec) > NET_MAX_INPUTS)
        return bad_input(err, "an encoder makes at most %d features, not %d", NET_MAX_INPUTS,
                         encoder_features(spec));
    if (encoder_weight_count(spec) > NET_MAX_WEIGHTS)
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

int64_t encoder_multiply_adds(const EncoderSpec *spec) {
    int64_t count = 0;
    for (int i = 0; i < spec->layer_count; i++) {
        const ImageWindow *window = &spec->layers[i].window;
        if (spec->layers[i].kind == ENCODER_CONV)
            count += image_pixels(window->out) * window_weight_count(window);
    }
    return count;
}

int64_t layer_bias_offset(const EncoderLayer *layer) {
    return round_up(window_weight_count(&layer->window), NET_ALIGNMENT);
}

int64_t layer_param_count(const EncoderLayer *layer) {
    if (layer->kind != ENCODER_CONV) return 0;
    return layer_bias_offset(layer) + round_up(layer->window.out.channels, NET_ALIGNMENT);
}

int64_t encoder_weight_count(const EncoderSpec *spec) {
    int64_t count = 0;
    for (int i = 0; i < spec->layer_count; i++) count += layer_param_count(&spec->layers[i]);
    return count;
}

NetTensors encoder_tensors(const EncoderSpec *spec) {
    NetTensors tensors = {0};
    int64_t offset = 0;
    for (int i = 0; i < spec->layer_count; i++) {
        const EncoderLayer *layer = &spec->layers[i];
        if (layer->kind != ENCODER_CONV) continue;
        const ImageWindow *w = &layer->window;
        char name[sizeof tensors.items[0].name];
        text_format(name, sizeof name, "encoder.%s.layer%d", spec->fields[layer->field].name,
                    i - encoder_chain(spec, layer->field).begin);
        NetTensor weight = {.rank = 4, .offset = offset};
        memcpy(weight.shape, (int64_t[]){w->height, w->width, w->in.channels, w->out.channels},
               sizeof weight.shape);
        NetTensor bias = {.rank = 1, .shape = {w->out.channels}};
        bias.offset = offset + layer_bias_offset(layer);
        tensors_add(&tensors, name, "weight", weight);
        tensors_add(&tensors, name, "bias", bias);
        offset += layer_param_count(layer);
    }
    return tensors;
}

void encoder_initialize(float *weights, const EncoderSpec *spec, uint64_t seed, int network) {
    memset(weights, 0, (size_t)encoder_weight_count(spec) * sizeof(float));
    NetTensors tensors = encoder_tensors(spec);
    for (int t = 0; t < tensors.count; t++) {
        const NetTensor *weight = &tensors.items[t - t % 2]; // a weight, then its bias
        uint64_t after_net = (uint64_t)t + 2 * NET_MAX_LAYERS;
        tensor_draw(weights, &tensors.items[t], weight->count / weight->shape[3],
                    rng_bits(seed, RNG_WEIGHTS, (uint64_t)network, after_net));
    }
}
