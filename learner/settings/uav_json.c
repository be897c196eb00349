// Each key is taken out of the document as it is used, so what remains is what was ignored.
#include "learner/settings/uav_json.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/number.h"
#include "common/config/env_paths.h"
#include "common/config/idle_settings.h"
#include "learner/settings/presets.h"
#include "learner/settings/uav_json_keys.h"

#define ORIGINAL "uav-original"
#define GRID "grid_params."
#define DEVICES GRID "device_manager."
#define SHAPES GRID "generator_params."
#define REWARD "reward_params."
#define TRAINER "trainer_params."
#define AGENT "agent_params."
#define CHANNEL "physics_params.channel_params."
#define CAMERA "physics_params.camera_params."

typedef enum { NUMBER, RANGE, FLAG, TEXT } Kind;

static const struct {
    const char *key, *setting;
    Kind kind;
} counterparts[] = {
    {GRID "movement_range", "env.budget", RANGE},
    {DEVICES "device_count_range", "env.devices", RANGE},
    {DEVICES "data_range", "env.device_data", RANGE},
    {SHAPES "coverage_range", "env.target_share", RANGE},
    {SHAPES "shape_range", "env.shapes", RANGE},
    {REWARD "boundary_penalty", "env.boundary_penalty", NUMBER},
    {REWARD "empty_battery_penalty", "env.empty_penalty", NUMBER},
    {REWARD "movement_penalty", "env.move_penalty", NUMBER},
    {REWARD "data_multiplier", "env.data_reward", NUMBER},
    {REWARD "cell_multiplier", "env.cell_reward", NUMBER},
    {TRAINER "batch_size", "algo.batch", NUMBER},
    {TRAINER "num_steps", "run.steps", NUMBER},
    {TRAINER "rm_pre_fill_random", "algo.random_start", FLAG},
    {AGENT "learning_rate", "algo.lr", NUMBER},
    {AGENT "alpha", "algo.tau", NUMBER},
    {AGENT "gamma", "algo.gamma", NUMBER},
    {AGENT "soft_max_scaling", "algo.temperature", NUMBER},
    {AGENT "global_map_scaling", "env.global_pool", NUMBER},
    {AGENT "local_map_size", "env.local_size", NUMBER},
    {"physics_params.comm_steps", "env.slots", NUMBER},
    {CHANNEL "cell_edge_snr", "env.edge_snr", NUMBER},
    {CHANNEL "los_path_loss_exp", "env.los_exponent", NUMBER},
    {CHANNEL "nlos_path_loss_exp", "env.nlos_exponent", NUMBER},
    {CHANNEL "los_shadowing_variance", "env.los_variance", NUMBER},
    {CHANNEL "nlos_shadowing_variance", "env.nlos_variance", NUMBER},
    {CHANNEL "uav_altitude", "env.altitude", NUMBER},
    {CHANNEL "cell_size", "env.cell_size", NUMBER},
    {CAMERA "half_length", "env.camera_reach", NUMBER},
};

// Switches of which only one position is supported.
static const struct {
    const char *key;
    bool supported;
    const char *reason;
} switches[] = {
    {GRID "fixed_starting_idcs", false,
     "set it to false, and give the cells with env.fixed_starts"},
    {AGENT "use_scalar_input", false, "the nearest is env.view=compact, as in the uav preset"},
    {AGENT "blind_agent", false, "a drone always sees its surroundings"},
    {AGENT "use_global_local", true, "the network always has a global and a local map"},
};

// The first value of the wrong kind sets `failed`, so that callers need not check each one.
typedef struct {
    json_t *root, *taken; // the latter keeps values alive
    const char *path;
    Config *config;
    Buffer *notes;
    Error *err;
    const char *own_learner; // the preset, unless it takes the file's learner and view
    bool failed;
} Import;

static void refuse(Import *import, const char *key, const char *problem) {
    if (!import->failed)
        error_set(import->err, EXIT_BAD_INPUT, "%.600s: %s %s", import->path, key, problem);
    import->failed = true;
}

static void add_note(Import *import, char *line) {
    text_make_printable(line);
    buffer_print(import->notes, "%s\n", line);
}

static void note_ignored(Import *import, const char *key) {
    char line[1024];
    text_format(line, sizeof line, "%.200s: ignored %.700s", path_name(import->path), key);
    add_note(import, line);
}

// The object that holds the last name of a dotted key, or NULL. Leaves *key at that name.
static json_t *find_holder(json_t *object, const char **key) {
    for (const char *dot; (dot = strchr(*key, '.')); *key = dot + 1) {
        char name[CONFIG_KEY_SIZE];
        text_copy(name, (size_t)(dot - *key) + 1, *key);
        object = json_object_get(object, name);
    }
    return object;
}

static bool has(const Import *import, const char *key) {
    const json_t *holder = find_holder(import->root, &key);
    return json_object_get(holder, key) != NULL;
}

static bool is_range(const json_t *value) {
    return json_array_size(value) == 2 && json_is_number(json_array_get(value, 0)) &&
           json_is_number(json_array_get(value, 1));
}

static bool is_left_to_preset(const Import *import, const char *key) {
    return import->own_learner && (text_starts_with(key, TRAINER) || text_starts_with(key, AGENT));
}

// NULL if the key is absent, null, of another kind or left to the preset.
static const json_t *take(Import *import, const char *key, Kind kind) {
    static const char *const demands[] = {[NUMBER] = "must be a number",
                                          [RANGE] = "must be two numbers, as in [1, 3]",
                                          [FLAG] = "must be true or false",
                                          [TEXT] = "must be text in quotes"};
    const char *name = key;
    json_t *holder = find_holder(import->root, &name), *value = json_object_get(holder, name);
    if (!value || json_is_null(value) || is_left_to_preset(import, key)) return NULL;
    CHECK(json_array_append(import->taken, value) == 0 && json_object_del(holder, name) == 0);
    const bool fits[] = {[NUMBER] = json_is_number(value),
                         [RANGE] = is_range(value),
                         [FLAG] = json_is_boolean(value),
                         [TEXT] = json_is_string(value)};
    if (fits[kind]) return value;
    refuse(import, key, demands[kind]);
    return NULL;
}

static int take_count(Import *import, const char *key, int initial, int least, int most) {
    const json_t *value = take(import, key, NUMBER);
    double count = value ? json_number_value(value) : initial;
    if (count >= least && count <= most && count == floor(count)) return (int)count;
    char demand[64];
    text_format(demand, sizeof demand, "must be an integer from %d to %d", least, most);
    refuse(import, key, demand);
    return initial;
}

// A message about the setting will name the key that it came from.
static void set(Import *import, const char *setting, const char *text, const char *key) {
    Path origin;
    text_format(origin.text, sizeof origin.text, "%s: %s", import->path, key);
    config_set(import->config, setting, text, origin.text);
}

static Label label_of(const json_t *number) { return label_real(json_number_value(number)); }

// Returns the value, or NULL.
static const json_t *carry(Import *import, const char *key, const char *setting, Kind kind) {
    const json_t *value = take(import, key, kind);
    if (!value) return NULL;
    char text[2 * sizeof(Label)];
    if (kind == RANGE)
        text_format(text, sizeof text, "%s-%s", label_of(json_array_get(value, 0)).text,
                    label_of(json_array_get(value, 1)).text);
    else if (kind == FLAG)
        text_copy(text, sizeof text, json_is_true(value) ? "true" : "false");
    else
        text_copy(text, sizeof text, label_of(value).text);
    set(import, setting, text, key);
    return value;
}

static void refuse_unsupported(Import *import) {
    for (int i = 0; i < COUNT_OF(switches); i++) {
        const json_t *value = take(import, switches[i].key, FLAG);
        if (!value || json_is_true(value) == switches[i].supported) continue;
        char problem[256];
        text_format(problem, sizeof problem, "= %s is not supported; %s",
                    switches[i].supported ? "false" : "true", switches[i].reason);
        refuse(import, switches[i].key, problem);
    }
    if (json_string_length(take(import, TRAINER "load_model", TEXT)) > 0)
        refuse(import, TRAINER "load_model",
               "is not supported; empty it, and start from one of Rondo's policies with run.init");
}

typedef struct {
    double fewest, most;
} Team;

// uavSim's files describe a task and say nothing of a team.
static Team read_task(Import *import) {
    bool coverage = has(import, "grid_params.generator_params") ||
                    has(import, "physics_params.camera_params") ||
                    has(import, REWARD "cell_multiplier");
    bool harvest = has(import, "grid_params.device_manager");
    if (coverage && harvest)
        refuse(import, "grid_params.device_manager",
               "cannot go with the keys of the coverage task");
    if (coverage) set(import, "env.task", "coverage", "grid_params");
    if (harvest && config_get(import->config, "env.task"))
        set(import, "env.task", "harvest", "grid_params");

    const json_t *team = take(import, GRID "multi_agent", FLAG);
    bool alone =
        team ? json_is_false(team) : (coverage || harvest) && !has(import, GRID "num_agents_range");
    if (alone) {
        set(import, "env.drones", "1", GRID "multi_agent");
        return (Team){1, 1};
    }
    const json_t *range = carry(import, GRID "num_agents_range", "env.drones", RANGE);
    if (!range) return (Team){1, 3};
    // The environment will refuse a count below 1, by its own name.
    return (Team){fmax(json_number_value(json_array_get(range, 0)), 1),
                  fmax(json_number_value(json_array_get(range, 1)), 1)};
}

// The original wants a list, and its own files hold a single device.
static void read_fixed_devices(Import *import) {
    const json_t *fixed = take(import, DEVICES "fixed_devices", FLAG);
    if (!json_is_true(fixed)) return;
    const char *name = DEVICES "devices";
    json_t *holder = find_holder(import->root, &name), *devices = json_object_get(holder, name);
    Buffer list = {0};
    bool coloured = false;
    for (size_t i = 0; i < MAX(json_array_size(devices), 1); i++) {
        json_t *device = json_is_array(devices) ? json_array_get(devices, i) : devices;
        double x = 0, y = 0, data = 0;
        if (json_unpack(device, "{s:[FF!], s:F}", "position", &x, &y, "data", &data) != 0)
            refuse(import, DEVICES "devices", "must give each device a position [x, y] and data");
        coloured |= json_object_get(device, "color") != NULL;
        buffer_print(&list, "%s%s,%s,%s", i ? " " : "", label_real(x).text, label_real(y).text,
                     label_real(data).text);
    }
    if (list.size >= CONFIG_VALUE_SIZE) refuse(import, DEVICES "devices", "is too long");
    set(import, "env.fixed_devices", list.data, DEVICES "devices");
    if (coloured) note_ignored(import, DEVICES "devices.color");
    json_object_del(holder, name);
    buffer_free(&list);
}

static void set_layers(Import *import, const char *setting, const char *layer, int count) {
    Buffer list = {0};
    for (int i = 0; i < count; i++) buffer_print(&list, "%s%s", i ? ", " : "", layer);
    set(import, setting, count ? list.data : "none", "agent_params");
    buffer_free(&list);
}

static void read_network(Import *import) {
    enum { MAX_LAYERS = 16, MAX_WIDTH = 65536 };
    char layer[32];
    int filters = take_count(import, AGENT "conv_kernels", 16, 1, MAX_WIDTH);
    int window = take_count(import, AGENT "conv_kernel_size", 5, 1, MAX_WIDTH);
    text_format(layer, sizeof layer, "conv %dx%d", filters, window);
    set_layers(import, "net.encoder", layer,
               take_count(import, AGENT "conv_layers", 2, 0, MAX_LAYERS));
    text_format(layer, sizeof layer, "%d",
                take_count(import, AGENT "hidden_layer_size", 256, 1, MAX_WIDTH));
    set_layers(import, "net.hidden", layer,
               take_count(import, AGENT "hidden_layer_num", 3, 0, MAX_LAYERS));
}

// The original counts transitions, and Rondo steps: it keeps that many for each drone that there
// may be, and a step brings a transition for each drone that there is.
static void read_replay(Import *import, Team team) {
    const char *size_key = TRAINER "rm_size", *ratio_key = TRAINER "rm_pre_fill_ratio";
    double size = take_count(import, size_key, 50000, 1, INT_MAX);
    const json_t *given = take(import, ratio_key, NUMBER);
    double ratio = given ? json_number_value(given) : 0.5;
    if (ratio < 0 || ratio > 1) refuse(import, ratio_key, "must be from 0 to 1");
    double capacity = ceil(size / team.most), start = 2 * ratio * size / (team.fewest + team.most);
    set(import, "replay.capacity", label_real(capacity).text, size_key);
    set(import, "replay.start", label_real(round(start)).text, ratio_key);
}

// The map ---------------------------------------------------------------------------------------

// The last place serves the original's layout, with config/ and res/ side by side.
static void find_map_file(Import *import, const char *key, const char *written) {
    Path name, folder = path_parent(import->path), found;
    text_copy(name.text, sizeof name.text, written);
    for (char *slash; (slash = strchr(name.text, '\\'));) *slash = '/';
    const Path places[] = {name, path_join(folder.text, path_name(name.text)),
                           path_join(folder.text, name.text),
                           path_join(path_join(folder.text, "..").text, name.text)};
    for (int i = 0; i < COUNT_OF(places); i++) {
        if (!path_resolve(&found, places[i].text, &(Error){0})) continue;
        if (!file_exists(found.text) || directory_exists(found.text)) continue;
        set(import, "env.map", found.text, key);
        return;
    }
    char problem[640];
    text_format(problem, sizeof problem,
                "names a map that is neither at %.200s nor at %.300s; give it with env.map=FILE",
                written, places[1].text);
    refuse(import, key, problem);
}

// The original names its map twice: once to fly over, and once for lines of sight.
static void read_map(Import *import, bool find_map) {
    static const char *const keys[] = {GRID "map_path", CHANNEL "map_path", CAMERA "map_path"};
    const char *key = NULL, *map = NULL;
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const char *written = json_string_value(take(import, keys[i], TEXT));
        if (!written || !written[0] || !find_map) continue;
        if (!map) key = keys[i], map = written;
        if (text_equal(map, written)) continue;
        char line[1024];
        text_format(line, sizeof line,
                    "the two map paths disagree: %s is \"%.300s\" and %s is \"%.300s\"; the first "
                    "is used for both",
                    key, map, keys[i], written);
        add_note(import, line);
    }
    if (map) find_map_file(import, key, map);
}

// The whole ---------------------------------------------------------------------------------------

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the parser's own
static void list_ignored(Import *import, json_t *object, const char *prefix) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        char key[2 * CONFIG_KEY_SIZE];
        text_format(key, sizeof key, "%s%s%s", prefix, name, json_is_object(value) ? "." : "");
        if (json_is_object(value))
            list_ignored(import, value, key);
        else if (!is_left_to_preset(import, key))
            note_ignored(import, key);
    }
}

// Such as the radio's, in the coverage task.
static void list_idle(Import *import) {
    for (int i = 0; i < COUNT_OF(counterparts); i++) {
        const ConfigEntry *entry = config_find(import->config, counterparts[i].setting);
        if (!entry || !text_starts_with(entry->key, "env.") ||
            !text_ends_with(entry->origin, counterparts[i].key))
            continue;
        Config one = {0};
        Buffer idle = {0};
        config_set(&one, entry->key, entry->value, "");
        idle_settings_list(&idle, &one, import->config);
        if (idle.size) note_ignored(import, counterparts[i].key);
        buffer_free(&idle);
        config_free(&one);
    }
}

static void list_left_to_preset(Import *import, const char *section) {
    json_t *object = json_object_get(import->root, section);
    if (!json_object_size(object)) return;
    Buffer line = {0};
    buffer_print(&line, "%.200s: %s has its own learner and view, so %s is not taken:",
                 path_name(import->path), import->own_learner, section);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        buffer_print(&line, " %.80s", json_object_iter_key(at));
    add_note(import, line.data);
    buffer_free(&line);
}

static json_t *parse(const char *path, Error *err) {
    Buffer bytes = {0}, text = {0};
    json_t *root = NULL;
    if (file_read(&bytes, path, CONFIG_MAX_BYTES, err) &&
        encoding_decode(&text, bytes.data, bytes.size, path, err)) {
        json_error_t why;
        Recoder recoder = {0};
        size_t size = text.size;
        root = json_loads(recoder_to_utf8(&recoder, text.data, &size, size),
                          JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &why);
        recoder_free(&recoder);
        if (!root)
            error_set(err, EXIT_BAD_INPUT, "%.600s:%d: not valid JSON: %s", path, why.line,
                      why.text);
    }
    buffer_free(&bytes);
    buffer_free(&text);
    return root;
}

static bool start_from_preset(Import *import, const char *name) {
    const Preset *preset = preset_find(name ? name : ORIGINAL, import->err);
    if (!preset || !config_parse(import->config, preset->text, strlen(preset->text), preset->name,
                                 import->err))
        return false;
    if (!text_equal(preset->name, ORIGINAL)) import->own_learner = preset->name;
    return text_equal(config_get_text(import->config, "env.name"), "uav") ||
           bad_input(import->err,
                     "%.600s is for drones, and %s is not; name uav, uav-coverage or " ORIGINAL,
                     import->path, preset->name);
}

static bool translate(Import *import, bool find_map) {
    refuse_unsupported(import);
    Team team = read_task(import);
    if (!import->own_learner) read_replay(import, team);
    for (int i = 0; i < COUNT_OF(counterparts); i++)
        carry(import, counterparts[i].key, counterparts[i].setting, counterparts[i].kind);
    read_fixed_devices(import);
    if (!import->own_learner) read_network(import);
    read_map(import, find_map);
    list_ignored(import, import->root, "");
    list_idle(import);
    if (import->own_learner) {
        list_left_to_preset(import, "trainer_params");
        list_left_to_preset(import, "agent_params");
    }
    return !import->failed;
}

bool uav_json_load(Config *config, Buffer *notes, const char *path, const char *preset,
                   bool find_map, Error *err) {
    json_t *root = parse(path, err);
    if (!root) return false;
    Import import = {root, json_array(), path, config, notes, err, NULL, false};
    bool ok = start_from_preset(&import, preset) && uav_json_check_keys(root, path, err) &&
              translate(&import, find_map);
    json_decref(import.taken);
    json_decref(root);
    return ok;
}
