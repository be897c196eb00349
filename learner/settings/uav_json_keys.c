#include "learner/settings/uav_json_keys.h"

#include <string.h>

#include "common/base/text.h"
#include "common/config/suggest.h"
#include "common/config/word_list.h"

#define DEVICE "grid_params.device_manager.devices."

// Each object, as the start of its keys, and the names in it. The top level comes first.
static const struct {
    const char *prefix, *names;
} objects[] = {
    {"", "grid_params reward_params trainer_params agent_params physics_params model_stats_params"},
    {"grid_params.", "map_path movement_range num_agents_range multi_agent fixed_starting_idcs "
                     "starting_idcs device_manager generator_params"},
    {"grid_params.device_manager.", "device_count_range data_range fixed_devices devices"},
    {DEVICE, "position data color"},
    {"grid_params.generator_params.", "coverage_range shape_range"},
    {"reward_params.",
     "boundary_penalty empty_battery_penalty movement_penalty data_multiplier cell_multiplier"},
    {"trainer_params.",
     "batch_size num_steps rm_pre_fill_ratio rm_pre_fill_random eval_period rm_size load_model"},
    {"agent_params.",
     "conv_layers conv_kernel_size conv_kernels hidden_layer_size hidden_layer_num learning_rate "
     "alpha gamma soft_max_scaling global_map_scaling local_map_size use_global_local rm_size "
     "use_scalar_input relative_scalars blind_agent max_uavs max_devices print_summary"},
    {"physics_params.", "comm_steps channel_params camera_params"},
    {"physics_params.channel_params.",
     "cell_edge_snr los_path_loss_exp nlos_path_loss_exp uav_altitude cell_size "
     "los_shadowing_variance nlos_shadowing_variance map_path"},
    {"physics_params.camera_params.", "half_length map_path"},
    {"model_stats_params.", "save_model moving_average_length log_file_name training_images"},
};

// Among the keys that start with `within`.
static Suggestion nearest_key(const char *key, const char *within) {
    Suggestion suggestion = {.given = key};
    for (int i = 0; i < COUNT_OF(objects); i++)
        for (const char *name = objects[i].names; *name; name += strspn(name, " ")) {
            int length = (int)strcspn(name, " ");
            char known[CONFIG_KEY_SIZE];
            text_format(known, sizeof known, "%s%.*s", objects[i].prefix, length, name);
            if (text_starts_with(known, within)) suggestion_offer(&suggestion, known);
            name += length;
        }
    return suggestion;
}

static bool refuse_key(const char *key, const char *prefix, const char *path, Error *err) {
    Suggestion suggestion = nearest_key(key, "");
    if (!suggestion_is_close(&suggestion)) suggestion = nearest_key(key, prefix);
    if (text_equal(key, suggestion.nearest))
        return bad_input(err, "%.600s: %s has a dot in a name; write one object inside the other",
                         path, key);
    return bad_input(err, "%.600s: %s is not a known key; did you mean %s?", path, key,
                     suggestion.nearest);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the table
static bool check_object(json_t *object, int row, const char *path, Error *err) {
    const char *name, *prefix = objects[row].prefix;
    if (!json_is_object(object))
        return json_is_null(object) || bad_input(err, "%.600s: %.*s must be an object in { }", path,
                                                 (int)strlen(prefix) - 1, prefix);
    json_t *value;
    json_object_foreach(object, name, value) {
        if (name[0] == '_' || text_equal(name, "comment")) continue;
        char key[CONFIG_KEY_SIZE], inner[CONFIG_KEY_SIZE + 1];
        text_format(key, sizeof key, "%s%s", prefix, name);
        if (!word_is_listed(name, objects[row].names, " "))
            return refuse_key(key, prefix, path, err);
        text_format(inner, sizeof inner, "%s.", key);
        bool is_list = json_is_array(value) && text_equal(inner, DEVICE);
        for (int i = 0; i < COUNT_OF(objects); i++) {
            if (!text_equal(objects[i].prefix, inner)) continue;
            for (size_t k = 0; k < (is_list ? json_array_size(value) : 1); k++)
                if (!check_object(is_list ? json_array_get(value, k) : value, i, path, err))
                    return false;
        }
    }
    return true;
}

bool uav_json_check_keys(json_t *root, const char *path, Error *err) {
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at)) {
        Suggestion suggestion = nearest_key(json_object_iter_key(at), "");
        if (suggestion_is_close(&suggestion)) return check_object(root, 0, path, err);
    }
    return bad_input(err,
                     "%.600s has no grid_params, agent_params or the like, so it holds no settings "
                     "of uav_data_harvesting; Rondo's own settings go in an INI file",
                     path);
}
