#include "common/policy/briefing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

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

// Briefing ----------------------------------------------------------------------------------------

Blob *briefing_encode(const Briefing *briefing, Error *err) {
    Buffer out = {0}, env = {0};
    buffer_add_u64(&out, (uint64_t)briefing->envs);
    buffer_add(&out, &briefing->env_timeout, sizeof briefing->env_timeout);
    config_print(&env, &briefing->env);
    buffer_add_sized(&out, env.data, env.size);
    Blob *blob = data_files_pack(&briefing->env, out.data, out.size, err);
    buffer_free(&env);
    buffer_free(&out);
    return blob;
}

bool briefing_decode(Briefing *briefing, Blob *blob, Error *err) {
    *briefing = (Briefing){0};
    Reader reader = reader_of(blob_data(blob), blob_size(blob));
    bool valid = read_int(&reader, &briefing->envs, 1, RUN_MAX_ENVS);
    reader_copy(&reader, &briefing->env_timeout, sizeof briefing->env_timeout);
    size_t bytes;
    const void *env = reader_sized(&reader, &bytes);
    if (!valid || !(briefing->env_timeout > 0) || reader.overrun ||
        !data_files_unpack(&briefing->data, blob, blob_size(blob) - reader.left, err))
        return failure(err, "the briefing is damaged");
    if (!config_parse(&briefing->env, env, bytes, "the briefing", err)) return false;
    // Lines of this text mean nothing to the user who reads an error.
    for (int i = 0; i < briefing->env.count; i++) briefing->env.entries[i].origin[0] = '\0';
    return true;
}

void briefing_free(Briefing *briefing) {
    config_free(&briefing->env);
    data_files_free(&briefing->data);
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

Blob *description_encode(const Description *description) {
    Buffer out = {0}, env = {0};
    config_print(&env, &description->env);
    const uint64_t *hashes = description->data_hashes;
    add_json(
        &out,
        json_pack("{so so sI so sb sb so so so so}", "spaces", spaces_to_json(&description->spaces),
                  "settings", bytes_to_json(env.data ? env.data : ""), "state_bytes",
                  (json_int_t)description->state_bytes, "fingerprint",
                  hash_to_json(description->fingerprint), "costly_load", description->costly_load,
                  "unrepeatable", description->unrepeatable, "data_hash", hash_to_json(hashes[0]),
                  "map_hash", hash_to_json(hashes[1]), "notes", bytes_to_json(description->notes),
                  "rondo", bytes_to_json(description->rondo)),
        JSON_INDENT(2));
    buffer_free(&env);
    return finish(&out);
}

static void text_from_json(char *out, size_t size, const json_t *json) {
    Buffer text = {0};
    if (json_is_string(json)) bytes_from_json(&text, json_string_value(json));
    text_copy(out, size, text.data ? text.data : "");
    buffer_free(&text);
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
    text_from_json(description->notes, sizeof description->notes, json_object_get(json, "notes"));
    text_from_json(description->rondo, sizeof description->rondo, json_object_get(json, "rondo"));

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

void description_free(Description *description) { config_free(&description->env); }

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
    if (!spaces_match(&wanted->spaces, &found->spaces, err))
        return failure_in(err, "its environment has other spaces");
    if (wanted->spaces.agents != found->spaces.agents ||
        wanted->spaces.figure_count != found->spaces.figure_count ||
        wanted->state_bytes != found->state_bytes)
        return failure(err, "its environment has other agents, figures or state than the run's");
    // One that is only now and then unrepeatable may have passed for repeatable on either side.
    bool comparable = !wanted->unrepeatable && !found->unrepeatable;
    if (comparable && wanted->fingerprint != found->fingerprint)
        return failure(err, "its environment plays a seeded rollout differently from the run's: it "
                            "is another version, or was built with other arithmetic");
    return true;
}

// Plan --------------------------------------------------------------------------------------------

Blob *run_plan_encode(const RunPlan *plan) {
    Buffer out = {0};
    int64_t numbers[] = {(int64_t)plan->seed, plan->shards,    plan->rollout,       plan->lag,
                         plan->end_round,     plan->eval_envs, plan->eval_max_steps};
    buffer_add(&out, numbers, sizeof numbers);
    add_json(&out, policy_spec_to_json(&plan->policy), JSON_COMPACT);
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
    json_t *json = parse_json(reader.next, reader.left);
    bool valid = json ? policy_spec_from_json(&plan->policy, json, err)
                      : failure(err, "the plan is damaged");
    json_decref(json);
    return valid;
}
