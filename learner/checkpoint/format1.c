// This file has its own copy of how 0.1.0 built its networks and laid out their weights. It must
// not call the model code, which is free to change: stored runs still have the layout below.
#include "learner/checkpoint/format1.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

enum { ALIGNMENT = 16, MAX_FLOATS = 1 << 30, MAX_HIDDEN = 16, MAX_ENCODER_LAYERS = 32 };

// The layouts of a run's arrays, and what they are built from.
typedef struct {
    const Config *settings;
    const Spaces *spaces;
    bool invalid; // a size was out of range, which only a forged file can cause
    Tensors policy, actor_critic, encoder, actor, critics, trunk, normalizer;
} OldLayouts;

// A setting that 0.1.0 lacked, for this algorithm or for all, reads as "".
static bool setting_is(const OldLayouts *old, const char *key, const char *value) {
    return text_equal(config_get_text(old->settings, key), value);
}

// Reads "256, 256" or "32x3x3", and returns how many numbers it found.
static int read_sizes(int64_t *sizes, int most, const char *text) {
    int count = 0;
    for (char *end; count < most; text = end + strspn(end, ", xX")) {
        int64_t size = strtoll(text, &end, 10);
        if (size < 1 || size > MAX_FLOATS) break;
        sizes[count++] = size;
    }
    return count;
}

static int64_t setting_size(const OldLayouts *old, const char *key) {
    int64_t size = 0;
    read_sizes(&size, 1, config_get_text(old->settings, key));
    return size;
}

// Tensors follow each other, each padded to a multiple of 16 floats. `shape` ends with a 0.
static void add(OldLayouts *old, Tensors *to, const char *owner, const char *role,
                const int64_t shape[TENSOR_MAX_RANK + 1]) {
    Tensor tensor = {.offset = to->floats};
    double count = 1;
    for (; shape[tensor.rank] > 0; tensor.rank++) {
        tensor.shape[tensor.rank] = shape[tensor.rank];
        count *= (double)shape[tensor.rank];
    }
    old->invalid |= count > MAX_FLOATS || to->count == TENSORS_MAX ||
                    !text_format(tensor.name, sizeof tensor.name, "%s%s", owner, role);
    if (old->invalid) return;
    tensor.count = (int64_t)count;
    to->floats += round_up(tensor.count, ALIGNMENT);
    to->items[to->count++] = tensor;
}

#define SHAPE(...) ((int64_t[TENSOR_MAX_RANK + 1]){__VA_ARGS__})

static void append(OldLayouts *old, Tensors *to, const Tensors *part) {
    for (const Tensor *t = part->items; t < part->items + part->count; t++)
        add(old, to, "", t->name, SHAPE(t->shape[0], t->shape[1], t->shape[2], t->shape[3]));
}

// The encoder -------------------------------------------------------------------------------------

typedef struct {
    int field;       // or -1 for every image or sequence that no layer names
    int64_t filters; // 0 for a pool
    int64_t height, width, stride;
    bool same;
} OldLayer;

typedef struct {
    int count;
    OldLayer layers[MAX_ENCODER_LAYERS];
    bool named[SPACES_MAX_FIELDS];
} OldEncoder;

static const char *next_word(char **rest) {
    const char *word = strtok_r(NULL, " \t\n\v\f\r", rest);
    return word ? word : "";
}

// "conv 32x3 stride 2 same tanh", "conv 32x3x5", "maxpool 2" or "avgpool 2x3". False for "none".
static bool parse_layer(OldLayer *layer, char *text) {
    bool is_conv = strcasecmp(next_word(&text), "conv") == 0;
    int64_t sizes[3] = {0};
    int count = read_sizes(sizes, 2 + is_conv, next_word(&text));
    if (count <= is_conv) return false;
    *layer = (OldLayer){.filters = is_conv ? sizes[0] : 0,
                        .height = sizes[is_conv],
                        .width = sizes[count - 1],
                        .stride = 1};
    for (const char *word; *(word = next_word(&text));) {
        if (strcasecmp(word, "stride") == 0) read_sizes(&layer->stride, 1, next_word(&text));
        if (strcasecmp(word, "same") == 0) layer->same = true;
        if (strcasecmp(word, "valid") == 0) layer->same = false;
    }
    return true;
}

// Layers are separated by commas, and "FIELD:" applies to all that follow it. A checkpoint holds
// the layers that "auto" chose, and never that word.
static OldEncoder parse_encoder(const OldLayouts *old) {
    OldEncoder encoder = {0};
    char *text = memory_text(config_get_text(old->settings, "net.encoder")), *rest = text;
    int field = -1;
    for (char *item; encoder.count < MAX_ENCODER_LAYERS && (item = strsep(&rest, ","));) {
        if (strchr(item, ':')) {
            char *label = strsep(&item, ":");
            const char *name = next_word(&label);
            for (int f = 0; f < old->spaces->field_count; f++)
                if (text_equal(old->spaces->fields[f].name, name)) encoder.named[field = f] = true;
        }
        if (parse_layer(&encoder.layers[encoder.count], item))
            encoder.layers[encoder.count++].field = field;
    }
    free(text);
    return encoder;
}

static int64_t output_length(int64_t length, int64_t kernel, int64_t stride, bool same) {
    return same ? ceil_div(length, stride) : MAX((length - kernel) / stride + 1, 1);
}

// A field is an image with its history as channels, a sequence (an image of one line), or flat.
// Adds its convolutions, and returns the number of its features.
static int64_t add_field(OldLayouts *old, const OldEncoder *encoder, int f) {
    const Field *field = &old->spaces->fields[f];
    int64_t numbers = (int64_t)field->history * field_frame_size(field);
    bool is_image = field->rank == 2 || field->rank == 3;
    if (!is_image && (field->rank > 1 || field->history == 1)) return numbers;
    int64_t height = is_image ? field->shape[0] : 1;
    int64_t width = is_image ? field->shape[1] : field->history;
    int64_t channels = numbers / (height * width);
    for (int i = 0, index = 0; i < encoder->count; i++) {
        OldLayer layer = encoder->layers[i];
        if (layer.field != (encoder->named[f] ? f : -1)) continue;
        if (!is_image) layer.height = 1;
        bool is_conv = layer.filters > 0;
        height =
            output_length(height, layer.height, is_conv ? layer.stride : layer.height, layer.same);
        width = output_length(width, layer.width, is_conv ? layer.stride : layer.width, layer.same);
        char name[64];
        text_format(name, sizeof name, "encoder.%s.layer%d.", field->name, index++);
        if (!is_conv) continue;
        add(old, &old->encoder, name, "weight",
            SHAPE(layer.height, layer.width, channels, layer.filters));
        add(old, &old->encoder, name, "bias", SHAPE(layer.filters));
        channels = layer.filters;
    }
    return height * width * channels;
}

// Dense networks ----------------------------------------------------------------------------------

typedef struct {
    Tensors *tensors;
    const char *prefix;
    int64_t ensemble, inputs; // of the next layer
    int layers;
} OldNet;

// The members of an ensemble share the first layer's input, so that weight is one wide matrix.
static void add_dense(OldLayouts *old, OldNet *net, int64_t width, bool layer_norm) {
    char name[32];
    text_format(name, sizeof name, "%slayer%d.", net->prefix, net->layers);
    int64_t ensemble_size = net->ensemble;
    add(old, net->tensors, name, "weight",
        net->layers == 0 ? SHAPE(net->inputs, ensemble_size * width)
                         : SHAPE(ensemble_size, net->inputs, width));
    add(old, net->tensors, name, "bias", SHAPE(ensemble_size, width));
    if (layer_norm) add(old, net->tensors, name, "norm.weight", SHAPE(ensemble_size, width));
    if (layer_norm) add(old, net->tensors, name, "norm.bias", SHAPE(ensemble_size, width));
    net->inputs = width;
    net->layers++;
}

static void add_mlp(OldLayouts *old, OldNet net, const char *hidden_key, int64_t outputs) {
    int64_t widths[MAX_HIDDEN];
    int count = read_sizes(widths, MAX_HIDDEN, config_get_text(old->settings, hidden_key));
    for (int i = 0; i < count; i++)
        add_dense(old, &net, widths[i], setting_is(old, "net.layer_norm", "true"));
    add_dense(old, &net, outputs, false);
}

// The algorithms ----------------------------------------------------------------------------------

static int64_t policy_outputs(const OldLayouts *old) {
    const ActionSpace *actions = &old->spaces->actions;
    if (!actions->continuous) // a dueling layer adds the state's value
        return spaces_choice_count(old->spaces) + setting_is(old, "algo.dueling", "true");
    return (int64_t)actions->count * (setting_is(old, "algo.name", "sac") ? 2 : 1);
}

static void lay_out(OldLayouts *old) {
    const Spaces *spaces = old->spaces;
    OldEncoder encoder = parse_encoder(old);
    int64_t features = 0, trunk = setting_size(old, "net.trunk"); // only DrQ has a trunk
    for (int f = 0; f < spaces->field_count; f++) features += add_field(old, &encoder, f);

    OldNet actor = {&old->actor, "", 1, features, 0};
    if (trunk) add_dense(old, &actor, trunk, true);
    if (trunk) add_dense(old, &(OldNet){&old->trunk, "", 1, features, 0}, trunk, true);
    add_mlp(old, actor, "net.hidden", policy_outputs(old));
    int64_t critics = setting_size(old, "algo.critics");
    int64_t critic_inputs = (trunk ? trunk : features) + spaces->actions.count;
    if (critics)
        add_mlp(old, (OldNet){&old->critics, "", critics, critic_inputs, 0}, "net.hidden", 1);
    if (setting_is(old, "algo.normalize_observations", "true")) {
        add(old, &old->normalizer, "normalizer.", "mean", SHAPE(spaces_observation_size(spaces)));
        add(old, &old->normalizer, "normalizer.", "scale", SHAPE(spaces_observation_size(spaces)));
    }

    bool on_policy = setting_is(old, "algo.name", "ppo") || setting_is(old, "algo.name", "impala");
    append(old, &old->policy, &old->encoder);
    append(old, &old->policy, &old->actor);
    if (on_policy && spaces->actions.continuous)
        add(old, &old->policy, "", "log_deviation", SHAPE(spaces->actions.count));
    append(old, &old->policy, &old->normalizer);
    if (!on_policy) return;
    old->actor_critic = old->policy;
    add_mlp(old, (OldNet){&old->actor_critic, "critic.", 1, features, 0},
            setting_size(old, "net.critic_hidden") ? "net.critic_hidden" : "net.hidden", 1);
}

// NULL for a piece that stays plain bytes.
static const Tensors *layout_of(const OldLayouts *old, const char *piece) {
    static const char *const arrays[] = {"weights",       "target",    "adam.mean",
                                         "adam.variance", "adam.peak", "statistics"};
    const struct {
        const char *prefix;
        const Tensors *layout;
    } networks[] = {{"q.", &old->policy},
                    {"model.", &old->actor_critic},
                    {"encoder.", &old->encoder},
                    {"actor.", &old->actor},
                    {"critics.", &old->critics},
                    {"trunk.", &old->trunk},
                    {"normalizer.", &old->normalizer}};
    for (int n = 0; n < COUNT_OF(networks); n++)
        for (int a = 0; a < COUNT_OF(arrays) && text_starts_with(piece, networks[n].prefix); a++)
            if (text_equal(piece + strlen(networks[n].prefix), arrays[a]))
                return networks[n].layout;
    return NULL;
}

// Converting --------------------------------------------------------------------------------------

static bool has_size(const Tensors *layout, size_t bytes) {
    return bytes == (size_t)layout->floats * sizeof(float);
}

// The trainer's state was a count, each piece's name and bytes, and a hash. The file's checksum
// already covers what that hash did.
static bool convert_trainer(Buffer *trainer, const OldLayouts *old) {
    Reader reader = reader_of(trainer->data, trainer->size);
    StateList list = {0};
    uint64_t count = reader_u64(&reader);
    if (count > STATE_MAX_PIECES) return false;
    for (list.count = 0; list.count < (int)count; list.count++) {
        StatePiece *piece = &list.pieces[list.count];
        size_t name_bytes = 0;
        const char *name = reader_sized(&reader, &name_bytes);
        piece->place = STATE_HOST;
        piece->data = (void *)reader_sized(&reader, &piece->bytes);
        if (reader.overrun || name_bytes >= sizeof piece->name) return false;
        memcpy(piece->name, name, name_bytes);
        piece->tensors = layout_of(old, piece->name);
        if (piece->tensors && !has_size(piece->tensors, piece->bytes)) return false;
    }
    if (reader.left != sizeof(uint64_t)) return false;
    Buffer converted = {0};
    state_save(&list, &converted);
    buffer_free(trainer);
    *trainer = converted;
    return true;
}

static bool convert_version(Version *version, const OldLayouts *old) {
    if (!has_size(&old->policy, version->weights->size)) return false;
    StateList list = weights_as_state(version->weights, &old->policy);
    Buffer converted = {0};
    state_save(&list, &converted);
    blob_release(&version->weights);
    version->weights = blob_copy(converted.data, converted.size);
    buffer_free(&converted);
    return true;
}

bool format1_convert(Snapshot *snapshot) {
    Description description;
    if (!description_decode(&description, snapshot->description, &(Error){0})) return false;
    OldLayouts *old = NEW(OldLayouts);
    old->settings = &snapshot->settings;
    old->spaces = &description.spaces;
    text_copy(snapshot->arithmetic, sizeof snapshot->arithmetic,
              setting_is(old, "run.device", "cpu") ? "fp32" : "plain");
    lay_out(old);
    bool converted = !old->invalid && convert_trainer(&snapshot->trainer, old);
    Version *version;
    for (int i = 0; converted && (version = snapshot_version(snapshot, i)); i++)
        converted = convert_version(version, old);
    free(old);
    description_free(&description);
    return converted;
}
