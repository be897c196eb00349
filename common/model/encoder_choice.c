// encoder_choose: what net.encoder=auto comes to. docs/networks.md has the same rules as a table.
#include "common/model/encoder.h"
#include "common/model/encoder_layers.h"

enum {
    SMALLEST_GRID = 5,      // side; less is a table of numbers more than a picture
    SMALLEST_PICTURE = 36,  // side that the three layers of Mnih et al. fit
    SHORTEST_SEQUENCE = 16, // a few stacked frames need no layers
    MOST_PLACES = 144,      // positions left for the dense layers, whose weights grow with them
};

typedef struct {
    int filters, size, stride;
} Filters;

// One convolution on a grid, as for MinAtar (Young and Tian, 2019), and three on a picture, as for
// Atari (Mnih et al., 2015). Each list ends with zeros.
static const Filters *first_layers(const EncoderField *field) {
    static const Filters none[1] = {{0}}, sequence[2] = {{32, 5, 2}}, grid[2] = {{16, 3, 1}},
                         picture[4] = {{32, 8, 4}, {64, 4, 2}, {64, 3, 1}};
    int side = MIN(field->shape.height, field->shape.width);
    if (field->form == FORM_SEQUENCE)
        return field->shape.width >= SHORTEST_SEQUENCE ? sequence : none;
    if (field->form == FORM_FLAT || side < SMALLEST_GRID) return none;
    return side >= SMALLEST_PICTURE ? picture : grid;
}

static bool add_convolution(EncoderSpec *spec, int field, Filters layer, bool same, Error *err) {
    LayerOptions options = {.kind = ENCODER_CONV,
                            .filters = layer.filters,
                            .size = layer.size,
                            .stride = layer.stride,
                            .same = same,
                            .activation = ACTIVATION_RELU};
    return encoder_add_layer(spec, field, &options, err);
}

static bool choose_chain(EncoderSpec *spec, int field, Error *err) {
    const Filters *first = first_layers(&spec->fields[field]);
    if (!first->filters) return true;
    for (const Filters *layer = first; layer->filters; layer++)
        if (!add_convolution(spec, field, *layer, false, err)) return false;
    for (;;) {
        ImageShape out = encoder_chain(spec, field).out;
        if (image_pixels(out) <= MOST_PLACES) return true;
        Filters halving = {MAX(out.channels, 32), 3, 2};
        if (!add_convolution(spec, field, halving, true, err)) return false;
    }
}

bool encoder_choose(EncoderSpec *spec, Error *err) {
    spec->layer_count = 0;
    for (int f = 0; f < spec->field_count; f++)
        if (!choose_chain(spec, f, err)) return false;
    return encoder_check_size(spec, err);
}
