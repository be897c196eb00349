#include "common/policy/handshake.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/config/eval_env.h"

static Blob *finish(Buffer *out) {
    Blob *blob = blob_copy(out->data, out->size);
    buffer_free(out);
    return blob;
}

// Takes the JSON.
static void add_json(Buffer *out, json_t *json, size_t flags) {
    char *text = json_dumps(json, flags);
    CHECK(text);
    buffer_print(out, "%s\n", text);
    free(text);
    json_decref(json);
}

static json_t *parse_json(const void *data, size_t bytes) {
    if (!data || bytes > DESCRIPTION_MAX_BYTES) return NULL;
    return json_loadb(data, bytes, JSON_REJECT_DUPLICATES, NULL);
}

static bool read_number(Reader *reader, int64_t *value, int64_t min, int64_t max) {
    *value = (int64_t)reader_u64(reader);
    return *value >= min && *value <= max;
}

static bool read_int(Reader *reader, int *value, int min, int max) {
    int64_t wide;
    bool valid = read_number(reader, &wide, min, max);
    *value = valid ? (int)wide : min;
    return valid;
}

// Handshake ---------------------------------------------------------------------------------------

// The evaluation's files are a pack of their own, within the preface of the training's.
static bool add_eval_data(Buffer *out, const Config *given, Error *err) {
    bool own_files = false;
    for (int i = 0; i < DATA_SETTINGS; i++)
        own_files |= config_get(given, eval_data_keys[i]) != NULL;
    buffer_add_u64(out, own_files);
    if (!own_files) return true;
    Config env = {0};
    config_merge(&env, given, "env.");
    eval_env_apply(&env, given);
    Blob *pack = data_files_pack(&env, "", 0, err);
    config_free(&env);
    if (!pack) return failure_in(err, "eval.env");
    buffer_add_sized(out, blob_data(pack), blob_size(pack));
    blob_release(&pack);
    return true;
}

static bool read_eval_data(DataFiles *data, Reader *reader, Error *err) {
    if (reader_u64(reader) == 0) return true;
    size_t bytes;
    const void *packed = reader_sized(reader, &bytes);
    if (reader->overrun) return false;
    Blob *pack = blob_copy(packed, bytes); // which aligns the files
    bool valid = data_files_unpack(data, pack, 0, err);
    blob_release(&pack);
    return valid;
}

Blob *handshake_encode(const Handshake *handshake, Error *err) {
    Buffer out = {0}, env = {0};
    buffer_add_u64(&out, (uint64_t)handshake->envs);
    buffer_add(&out, &handshake->env_timeout, sizeof handshake->env_timeout);
    config_print(&env, &handshake->env);
    buffer_add_sized(&out, env.data, env.size);
    Blob *blob = add_eval_data(&out, &handshake->env, err)
                     ? data_files_pack(&handshake->env, out.data, out.size, err)
                     : NULL;
    if (blob_size(blob) > PAYLOAD_MAX_BYTES) {
        error_set(err, EXIT_BAD_INPUT, "the files of env.* and eval.env.* take more than %s",
                  label_bytes((double)PAYLOAD_MAX_BYTES).text);
        blob_release(&blob);
    }
    buffer_free(&env);
    buffer_free(&out);
    return blob;
}

bool handshake_decode(Handshake *handshake, Blob *blob, Error *err) {
    *handshake = (Handshake){0};
    Reader reader = reader_of(blob_data(blob), blob_size(blob));
    bool valid = read_int(&reader, &handshake->envs, 1, RUN_MAX_ENVS);
    reader_copy(&reader, &handshake->env_timeout, sizeof handshake->env_timeout);
    size_t bytes;
    const void *env = reader_sized(&reader, &bytes);
    if (!valid || !(handshake->env_timeout > 0) ||
        !read_eval_data(&handshake->eval_data, &reader, err) || reader.overrun ||
        !data_files_unpack(&handshake->data, blob, blob_size(blob) - reader.left, err))
        return failure(err, "the handshake is damaged");
    if (!config_parse(&handshake->env, env, bytes, "the handshake", err)) return false;
    // Lines of this text mean nothing to the user who reads an error.
    for (int i = 0; i < handshake->env.count; i++) handshake->env.entries[i].origin[0] = '\0';
    return true;
}

void handshake_free(Handshake *handshake) {
    config_free(&handshake->env);
    data_files_free(&handshake->data);
    data_files_free(&handshake->eval_data);
}

// Description -------------------------------------------------------------------------------------

// A value may hold any bytes, such as a file name in another encoding, and JSON only UTF-8. So each
// byte stands as the character of that number.
static json_t *bytes_to_json(const char *text) {
    Buffer wide = {0};
    buffer_add(&wide, "", 0);
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++) {
        uint8_t pair[] = {0xc0 | *byte >> 6, 0x80 | (*byte & 0x3f)};
        buffer_add(&wide, *byte < 0x80 ? byte : pair, *byte < 0x80 ? 1 : 2);
    }
    json_t *json = json_string(wide.data ? wide.data : "");
    buffer_free(&wide);
    return json;
}

static void bytes_from_json(Buffer *out, const char *text) {
    for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
        uint8_t byte = *next;
        if (byte >= 0x80 && next[1]) byte = (uint8_t)(byte << 6 | (*++next & 0x3f));
        buffer_add(out, &byte, 1);
    }
}

static json_t *hash_to_json(uint64_t hash) { return json_sprintf("%016" PRIx64, hash); }

static json_t *needs_to_json(const NormalizationNeeds *needs) {
    return json_pack("{so so sb}", "observations", bytes_to_json(needs->observations), "rewards",
                     bytes_to_json(needs->rewards), "small_bytes", needs->small_bytes);
}

Blob *description_encode(const Description *description) {
    Buffer out = {0}, env = {0};
    config_print(&env, &description->env);
    const uint64_t *hashes = description->data_hashes;
    json_t *json = json_pack(
        "{so so sI so sb sb so so so so}", "spaces", spaces_to_json(&description->spaces),
        "settings", bytes_to_json(env.data ? env.data : ""), "state_bytes",
        (json_int_t)description->state_bytes, "fingerprint", hash_to_json(description->fingerprint),
        "costly_load", description->costly_load, "unrepeatable", description->unrepeatable,
        "data_hash", hash_to_json(hashes[0]), "map_hash", hash_to_json(hashes[1]), "notes",
        bytes_to_json(description->notes), "rondo", bytes_to_json(description->rondo));
    json_put(json, "normalization", needs_to_json(&description->needs));
    if (description->serial) json_put(json, "serial", json_true());
    if (description->endless) json_put(json, "endless", json_true());
    if (description->zero_sum) json_put(json, "zero_sum", json_true());
    if (description->provenance)
        json_put(json, "provenance", json_deep_copy(description->provenance));
    add_json(&out, json, JSON_INDENT(2));
    buffer_free(&env);
    return finish(&out);
}

static void text_from_json(char *out, size_t size, const json_t *json) {
    Buffer text = {0};
    if (json_is_string(json)) bytes_from_json(&text, json_string_value(json));
    text_copy(out, size, text.data ? text.data : "");
    buffer_free(&text);
}

static void needs_from_json(NormalizationNeeds *needs, const json_t *json) {
    text_from_json(needs->observations, sizeof needs->observations,
                   json_object_get(json, "observations"));
    text_from_json(needs->rewards, sizeof needs->rewards, json_object_get(json, "rewards"));
    needs->small_bytes = json_is_true(json_object_get(json, "small_bytes"));
}

static bool description_from_json(Description *description, json_t *json, Error *err) {
    json_t *spaces;
    const char *settings, *fingerprint, *hashes[DATA_SETTINGS] = {"0", "0"};
    json_int_t state_bytes;
    int costly_load, unrepeatable;
    if (json_unpack(json, "{so ss sI ss sb sb s?s s?s}", "spaces", &spaces, "settings", &settings,
                    "state_bytes", &state_bytes, "fingerprint", &fingerprint, "costly_load",
                    &costly_load, "unrepeatable", &unrepeatable, "data_hash", &hashes[0],
                    "map_hash", &hashes[1]) != 0 ||
        state_bytes < 0)
        return failure(err, "the environment's description is damaged");
    if ((size_t)state_bytes > PAYLOAD_MAX_BYTES)
        return bad_input(err, "a shard's state may take %s, and the limit is %s; lower run.envs",
                         label_bytes((double)state_bytes).text,
                         label_bytes((double)PAYLOAD_MAX_BYTES).text);
    description->state_bytes = state_bytes;
    description->fingerprint = strtoull(fingerprint, NULL, 16);
    for (int i = 0; i < DATA_SETTINGS; i++)
        description->data_hashes[i] = strtoull(hashes[i], NULL, 16);
    description->costly_load = costly_load;
    description->unrepeatable = unrepeatable;
    description->serial = json_is_true(json_object_get(json, "serial"));
    description->endless = json_is_true(json_object_get(json, "endless"));
    description->zero_sum = json_is_true(json_object_get(json, "zero_sum"));
    description->provenance = json_incref(json_object_get(json, "provenance"));
    text_from_json(description->notes, sizeof description->notes, json_object_get(json, "notes"));
    text_from_json(description->rondo, sizeof description->rondo, json_object_get(json, "rondo"));
    needs_from_json(&description->needs, json_object_get(json, "normalization"));

    Buffer text = {0};
    bytes_from_json(&text, settings);
    Config all = {0};
    bool valid = spaces_from_json(&description->spaces, spaces, err) &&
                 config_parse(&all, text.data ? text.data : "", text.size, "the description", err);
    config_merge(&description->env, &all, "env.");
    config_free(&all);
    buffer_free(&text);
    return valid;
}

bool description_decode(Description *description, const Blob *blob, Error *err) {
    *description = (Description){0};
    json_t *json = parse_json(blob_data(blob), blob_size(blob));
    bool valid = description_from_json(description, json, err);
    json_decref(json);
    if (!valid) description_free(description);
    return valid;
}

void description_free(Description *description) {
    config_free(&description->env);
    json_decref(description->provenance);
    description->provenance = NULL;
}

static bool value_matches(const ConfigEntry *wanted, const char *value) {
    for (int i = 0; i < DATA_SETTINGS; i++)
        if (text_equal(wanted->key, data_keys[i])) return true; // the hash speaks for it
    return text_equal(wanted->key, "env.name") ? env_names_match(wanted->value, value)
                                               : text_equal(wanted->value, value);
}

static bool settings_match(const Config *wanted, const Config *found, const char *prefix,
                           Error *err) {
    for (int i = 0; i < wanted->count; i++) {
        const ConfigEntry *entry = &wanted->entries[i];
        if (!text_starts_with(entry->key, prefix)) continue;
        const char *value = config_get(found, entry->key);
        if (!value || !value_matches(entry, value))
            return bad_input(err, "%s is %s, and the run has %s", entry->key,
                             value ? value : "unknown", entry->value);
    }
    return true;
}

// Changed files are named before the settings, some of which may have been fitted to them.
bool description_match(const Description *wanted, const Description *found, Error *err) {
    if (!settings_match(&wanted->env, &found->env, "env.name", err)) return false;
    for (int i = 0; i < DATA_SETTINGS; i++)
        if (wanted->data_hashes[i] != found->data_hashes[i])
            return bad_input(err, "the files of %s differ from those that the run began with",
                             data_keys[i]);
    if (!settings_match(&wanted->env, &found->env, "env.", err)) return false;
    const char *name = config_get(&wanted->env, "env.name");
    for (int i = 0; name && env_name_is_python(name) && i < found->env.count; i++)
        if (!config_get(&wanted->env, found->env.entries[i].key)) // keywords have no fixed list
            return bad_input(err, "the run began without %s", found->env.entries[i].key);
    if (!provenance_match(wanted->provenance, found->provenance, err)) return false;
    if (!spaces_match(&wanted->spaces, &found->spaces, err))
        return failure_in(err, "its environment has other spaces");
    if (wanted->spaces.agents != found->spaces.agents ||
        wanted->spaces.metric_count != found->spaces.metric_count ||
        wanted->state_bytes != found->state_bytes)
        return failure(err, "its environment has other agents, figures or state than the run's");
    // One that is only now and then unrepeatable may have passed for repeatable on either side.
    bool comparable = !wanted->unrepeatable && !found->unrepeatable;
    // 0.1.0 played the rollout on four copies even for a run of one.
    comparable &=
        provenance_has_one_copy(wanted->provenance) == provenance_has_one_copy(found->provenance);
    if (comparable && wanted->fingerprint != found->fingerprint)
        return failure(err, "its environment plays a seeded rollout differently from the run's: it "
                            "is another version, or was built with other arithmetic");
    return true;
}

// Plan --------------------------------------------------------------------------------------------

static json_t *opponents_to_json(const RunPlan *plan) {
    return json_made(json_pack("{ss sf sf}", "evaluation", opponent_names[plan->eval_opponent],
                               "share", plan->pool_share, "epsilon", plan->pool_epsilon));
}

static bool opponents_from_json(RunPlan *plan, const json_t *json, Error *err) {
    int kind = OPPONENT_SELF;
    double share = json_number_value(json_object_get(json, "share"));
    double epsilon = json_number_value(json_object_get(json, "epsilon"));
    if (share < 0 || share > 1 || epsilon < 0 || epsilon > 1 ||
        (json && !json_get_choice(&kind, json, "evaluation", opponent_names, OPPONENT_POLICY, err)))
        return failure(err, "the plan is damaged");
    plan->eval_opponent = (OpponentKind)kind;
    plan->pool_share = (float)share;
    plan->pool_epsilon = (float)epsilon;
    return true;
}

Blob *run_plan_encode(const RunPlan *plan) {
    Buffer out = {0};
    int64_t numbers[] = {(int64_t)plan->seed, plan->shards,    plan->rollout,       plan->lag,
                         plan->end_round,     plan->eval_envs, plan->eval_max_steps};
    buffer_add(&out, numbers, sizeof numbers);
    buffer_add_u64(&out, plan->eval_samples);
    buffer_add(&out, &plan->eval_exploration, sizeof plan->eval_exploration);
    json_t *json = policy_spec_to_json(&plan->policy);
    if (run_plan_has_opponents(plan)) json_put(json, "opponents", opponents_to_json(plan));
    add_json(&out, json, JSON_COMPACT);
    return finish(&out);
}

bool run_plan_decode(RunPlan *plan, const Blob *blob, Error *err) {
    Reader reader = reader_of(blob_data(blob), blob_size(blob));
    plan->seed = reader_u64(&reader);
    if (!read_int(&reader, &plan->shards, 1, RUN_MAX_SHARDS) ||
        !read_int(&reader, &plan->rollout, 1, RUN_MAX_ROLLOUT) ||
        !read_int(&reader, &plan->lag, 0, RUN_MAX_LAG) ||
        !read_number(&reader, &plan->end_round, 0, INT64_MAX / RUN_MAX_ROLLOUT) ||
        !read_int(&reader, &plan->eval_envs, 1, RUN_MAX_ENVS) ||
        !read_number(&reader, &plan->eval_max_steps, 1, INT64_MAX))
        return failure(err, "the plan is damaged");
    plan->eval_samples = reader_u64(&reader) != 0;
    reader_copy(&reader, &plan->eval_exploration, sizeof plan->eval_exploration); // heads check it
    json_t *json = reader.overrun ? NULL : parse_json(reader.next, reader.left);
    bool valid = json ? policy_spec_from_json(&plan->policy, json, err) &&
                            opponents_from_json(plan, json_object_get(json, "opponents"), err)
                      : failure(err, "the plan is damaged");
    json_decref(json);
    return valid;
}
