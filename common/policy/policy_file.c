#include "common/policy/policy_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/policy/safetensors.h"

static const char format_version[] = "1";

// The texts of the metadata. The checksum covers those before it, and then the tensors.
enum { META_FORMAT, META_POLICY, META_ENV, META_STEPS, META_CHECKSUM, META_COUNT };
static const char *const meta_keys[META_COUNT] = {"rondo.format", "rondo.policy", "rondo.env",
                                                  "rondo.steps", "rondo.xxh3"};

// Optional texts. 0.1.0 does not know them, so they have a checksum of their own.
enum { EXTRA_PROVENANCE, EXTRA_EXPLORATION, EXTRA_CHECKSUM, EXTRA_COUNT };
static const char *const extra_keys[EXTRA_COUNT] = {"rondo.provenance", "rondo.exploration",
                                                    "rondo.extra_xxh3"};

typedef struct {
    const char *texts[META_COUNT];
    StoredTensor tensors[TENSORS_MAX]; // in the policy's order
    int count;
} Contents;

static Label label_of_hash(uint64_t hash) {
    Label label;
    text_format(label.text, sizeof label.text, "%016" PRIx64, hash);
    return label;
}

// Each part's hash seeds the next. It is of the contents and not of the file's bytes, so it
// survives being saved again by another safetensors writer.
static Label checksum_of(const Contents *contents) {
    uint64_t hash = 0;
    for (int i = 0; i < META_CHECKSUM; i++)
        hash = XXH3_64bits_withSeed(contents->texts[i], strlen(contents->texts[i]), hash);
    for (int i = 0; i < contents->count; i++)
        hash = XXH3_64bits_withSeed(contents->tensors[i].data, contents->tensors[i].bytes, hash);
    return label_of_hash(hash);
}

static Label checksum_of_extras(const char *const *texts) {
    uint64_t hash = 0;
    for (int i = 0; i < EXTRA_CHECKSUM; i++)
        if (texts[i]) hash = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), hash);
    return label_of_hash(hash);
}

// All but its data.
static StoredTensor tensor_of(const Tensor *tensor) {
    StoredTensor out = {tensor->name, tensor->rank, .bytes = (size_t)tensor->count * sizeof(float)};
    for (int i = 0; i < tensor->rank; i++) out.shape[i] = (int)tensor->shape[i];
    return out;
}

static bool check_finite(const PolicyFile *file, int status, Error *err) {
    Tensors tensors = policy_tensors(&file->spec);
    const Tensor *tensor = tensors_find_not_finite(&tensors, file->weights);
    if (!tensor) return true;
    error_set(err, status, "%s is not finite", tensor->name);
    return false;
}

// JSON holds only UTF-8, but a setting may be any bytes, such as a file's name. So those outside
// ASCII are written as %XX, as in a URL.
static bool escape_env(Buffer *out, const Config *env, Error *err) {
    Buffer text = {0};
    config_print(&text, env);
    bool fits = text.size <= CONFIG_MAX_BYTES;
    buffer_add(out, "", 0);
    for (size_t i = 0; fits && i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        buffer_print(out, byte > 0x7f || byte == '%' ? "%%%02X" : "%c", byte);
    }
    buffer_free(&text);
    return fits || failure(err, "the env settings take more than %d bytes", CONFIG_MAX_BYTES);
}

static bool parse_env(PolicyFile *file, const char *escaped, Error *err) {
    Buffer text = {0};
    buffer_add(&text, "", 0);
    for (const char *c = escaped; *c; c++) {
        char byte = *c;
        if (byte == '%' && isxdigit((uint8_t)c[1]) && isxdigit((uint8_t)c[2])) {
            byte = (char)strtol((char[]){c[1], c[2], '\0'}, NULL, 16);
            c += 2;
        }
        buffer_add(&text, &byte, 1);
    }
    bool ok = config_parse(&file->env, text.data, text.size, meta_keys[META_ENV], err);
    env_settings_upgrade(&file->env, spaces_longest_history(&file->spec.spaces));
    buffer_free(&text);
    return ok;
}

static void put_extras(json_t *metadata, const PolicyFile *file) {
    if (!file->provenance && !file->has_epsilon) return;
    char *provenance = file->provenance ? json_dumps(file->provenance, JSON_COMPACT) : NULL;
    char exploration[96];
    text_format(exploration, sizeof exploration, "{\"epsilon\":%.9g,\"temperature\":%.9g}",
                file->epsilon, file->temperature);
    const char *texts[EXTRA_COUNT] = {provenance, file->has_epsilon ? exploration : NULL};
    Label checksum = checksum_of_extras(texts);
    texts[EXTRA_CHECKSUM] = checksum.text;
    for (int i = 0; i < EXTRA_COUNT; i++)
        if (texts[i]) json_put(metadata, extra_keys[i], json_string(texts[i]));
    free(provenance);
}

static bool encode_contents(Buffer *out, const Contents *contents, const PolicyFile *file,
                            Error *err) {
    json_t *metadata = json_object();
    for (int i = 0; i < META_COUNT; i++)
        CHECK(json_object_set_new(metadata, meta_keys[i], json_string(contents->texts[i])) == 0);
    put_extras(metadata, file);
    bool ok = safetensors_write(out, contents->tensors, contents->count, metadata, err);
    json_decref(metadata);
    return ok;
}

static bool encode(Buffer *out, const PolicyFile *file, const char *env, Error *err) {
    json_t *json = policy_spec_to_json(&file->spec);
    char *policy = json_dumps(json, JSON_COMPACT), steps[32];
    json_decref(json);
    CHECK(policy);
    text_format(steps, sizeof steps, "%" PRId64, file->steps);

    Tensors tensors = policy_tensors(&file->spec);
    Contents contents = {{format_version, policy, env, steps}, .count = tensors.count};
    for (int i = 0; i < tensors.count; i++) {
        contents.tensors[i] = tensor_of(&tensors.items[i]);
        contents.tensors[i].data = file->weights + tensors.items[i].offset;
    }
    Label checksum = checksum_of(&contents);
    contents.texts[META_CHECKSUM] = checksum.text;
    bool ok = encode_contents(out, &contents, file, err);
    free(policy);
    return ok;
}

bool policy_file_encode(Buffer *out, const PolicyFile *file, Error *err) {
    Buffer env = {0};
    bool encoded = check_finite(file, EXIT_FAILED, err) && escape_env(&env, &file->env, err) &&
                   encode(out, file, env.data, err);
    buffer_free(&env);
    return encoded;
}

static bool find_texts(Contents *contents, const Safetensors *stored, Error *err) {
    const char *format = safetensors_metadata(stored, meta_keys[META_FORMAT]);
    if (!format) return bad_input(err, "a safetensors file, but not a Rondo policy");
    if (!text_equal(format, format_version))
        return bad_input(err, "it has format '%.20s' and needs a newer Rondo; this one reads '%s'",
                         format, format_version);
    for (int i = 0; i < META_COUNT; i++) {
        contents->texts[i] = safetensors_metadata(stored, meta_keys[i]);
        if (!contents->texts[i]) return bad_input(err, "its metadata lacks %s", meta_keys[i]);
    }
    return true;
}

static bool parse_spec(PolicySpec *spec, const char *text, Error *err) {
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    bool ok = json ? policy_spec_from_json(spec, json, err) : bad_input(err, "not JSON");
    json_decref(json);
    return ok || failure_in(err, "%s", meta_keys[META_POLICY]);
}

static bool parse_steps(int64_t *steps, const char *text, Error *err) {
    json_t *json = json_loads(text, JSON_DECODE_ANY, NULL);
    *steps = json_is_integer(json) ? json_integer_value(json) : -1;
    json_decref(json);
    return *steps >= 0 || bad_input(err, "%s is not a count", meta_keys[META_STEPS]);
}

static bool find_tensors(Contents *contents, const Safetensors *stored, const Tensors *tensors,
                         Error *err) {
    if (stored->count != tensors->count)
        return bad_input(err, "it has %d tensors, but its network has %d", stored->count,
                         tensors->count);
    for (int i = 0; i < tensors->count; i++) {
        StoredTensor wanted = tensor_of(&tensors->items[i]);
        const StoredTensor *found = safetensors_find(stored, wanted.name);
        if (!found) return bad_input(err, "it lacks the tensor %s", wanted.name);
        if (found->rank != wanted.rank ||
            memcmp(found->shape, wanted.shape, sizeof wanted.shape) != 0)
            return bad_input(err, "the shape of %s does not fit its network", wanted.name);
        contents->tensors[contents->count++] = *found;
    }
    return true;
}

static bool parse_exploration(PolicyFile *file, const char *text, Error *err) {
    json_t *json = json_loads(text, 0, NULL);
    double epsilon = 0, temperature = 0;
    file->has_epsilon =
        json_unpack(json, "{sF sF}", "epsilon", &epsilon, "temperature", &temperature) == 0;
    file->epsilon = (float)epsilon;
    file->temperature = (float)temperature;
    json_decref(json);
    return file->has_epsilon || bad_input(err, "its %s is damaged", extra_keys[EXTRA_EXPLORATION]);
}

static bool parse_extras(PolicyFile *file, const Safetensors *stored, Error *err) {
    const char *texts[EXTRA_COUNT];
    for (int i = 0; i < EXTRA_COUNT; i++) texts[i] = safetensors_metadata(stored, extra_keys[i]);
    if (texts[EXTRA_CHECKSUM] && !text_equal(texts[EXTRA_CHECKSUM], checksum_of_extras(texts).text))
        return bad_input(err, "it is damaged: %s does not match", extra_keys[EXTRA_CHECKSUM]);
    const char *provenance = texts[EXTRA_PROVENANCE];
    if (provenance && !(file->provenance = json_loads(provenance, 0, NULL)))
        return bad_input(err, "it is damaged: %s is not JSON", extra_keys[EXTRA_PROVENANCE]);
    return !texts[EXTRA_EXPLORATION] || parse_exploration(file, texts[EXTRA_EXPLORATION], err);
}

static bool decode(PolicyFile *file, const Safetensors *stored, Error *err) {
    Contents contents = {0};
    if (!find_texts(&contents, stored, err) ||
        !parse_spec(&file->spec, contents.texts[META_POLICY], err))
        return false;
    Tensors tensors = policy_tensors(&file->spec);
    if (!find_tensors(&contents, stored, &tensors, err)) return false;
    if (!text_equal(checksum_of(&contents).text, contents.texts[META_CHECKSUM]))
        return bad_input(err, "it is damaged: the checksum does not match");

    size_t bytes = (size_t)policy_weight_count(&file->spec) * sizeof(float);
    file->weights = aligned_alloc(TENSOR_ALIGNMENT * sizeof(float), bytes);
    if (!file->weights) return failure(err, "not enough memory for its weights");
    memset(file->weights, 0, bytes);
    for (int i = 0; i < tensors.count; i++)
        memcpy(file->weights + tensors.items[i].offset, contents.tensors[i].data,
               contents.tensors[i].bytes);
    return parse_extras(file, stored, err) && check_finite(file, EXIT_BAD_INPUT, err) &&
           parse_steps(&file->steps, contents.texts[META_STEPS], err) &&
           parse_env(file, contents.texts[META_ENV], err);
}

bool policy_file_parse(PolicyFile *file, const void *data, size_t bytes, Error *err) {
    *file = (PolicyFile){0};
    Safetensors stored;
    if (!safetensors_parse(&stored, data, bytes, err)) return false;
    bool ok = decode(file, &stored, err);
    safetensors_free(&stored);
    if (!ok) policy_file_free(file);
    return ok;
}

Path policy_file_in(const char *place) {
    Path file = path_join(place, "best.safetensors");
    if (!directory_exists(place))
        text_copy(file.text, sizeof file.text, place);
    else if (!file_exists(file.text))
        file = path_join(place, "policy.safetensors");
    return file;
}

bool policy_file_read(PolicyFile *file, const char *path, Error *err) {
    *file = (PolicyFile){0};
    Buffer bytes = {0};
    bool ok = file_read(&bytes, path, POLICY_FILE_MAX_BYTES, err) &&
              (policy_file_parse(file, bytes.data, bytes.size, err) || failure_in(err, "%s", path));
    buffer_free(&bytes);
    return ok;
}

void policy_file_free(PolicyFile *file) {
    config_free(&file->env);
    free(file->weights);
    json_decref(file->provenance);
    *file = (PolicyFile){0};
}
