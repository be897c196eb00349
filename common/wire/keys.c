#include "common/wire/keys.h"

#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "common/base/encoding.h"
#include "common/base/text.h"

#define SECRET_PREFIX "secret-"
#define BLANKS " \t"

enum { Z85_SIZE = KEY_BYTES * 5 / 4 + 1 };

static bool lacks_curve(Error *err) {
    return failure(err, "keys need a libzmq that was built with CURVE, and this one was not");
}

bool key_pair_make(KeyPair *pair, Error *err) {
    char public_text[Z85_SIZE], secret_text[Z85_SIZE];
    if (zmq_curve_keypair(public_text, secret_text) != 0) return lacks_curve(err);
    CHECK(zmq_z85_decode(pair->public_key.bytes, public_text));
    CHECK(zmq_z85_decode(pair->secret.bytes, secret_text));
    return true;
}

static bool derive_public_key(KeyPair *pair, Error *err) {
    char public_text[Z85_SIZE], secret_text[Z85_SIZE];
    CHECK(zmq_z85_encode(secret_text, pair->secret.bytes, KEY_BYTES));
    if (zmq_curve_public(public_text, secret_text) != 0) return lacks_curve(err);
    CHECK(zmq_z85_decode(pair->public_key.bytes, public_text));
    return true;
}

void key_print(Buffer *out, const Key *key, bool is_secret) {
    if (is_secret) buffer_print(out, SECRET_PREFIX);
    for (int i = 0; i < KEY_BYTES; i++) buffer_print(out, "%02x", key->bytes[i]);
}

// Key files ---------------------------------------------------------------------------------------

// Whatever follows the key on its line is a name or a comment.
static bool parse_key(Key *key, const char *line, bool is_secret, Error *err) {
    bool has_prefix = text_starts_with(line, SECRET_PREFIX);
    const char *digits = line + (has_prefix ? strlen(SECRET_PREFIX) : 0);
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (count != 2 * sizeof *key || !strchr(BLANKS "#", digits[count]))
        return bad_input(err, "this is not a key, or a damaged one; rondo keygen makes keys");
    if (has_prefix != is_secret)
        return bad_input(err, "this is a %s key, and a %s one belongs here",
                         has_prefix ? "secret" : "public", is_secret ? "secret" : "public");
    for (int i = 0; i < KEY_BYTES; i++, digits += 2)
        key->bytes[i] = (uint8_t)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    return true;
}

static bool parse_keys(Buffer *keys, char *text, const char *path, bool is_secret, Error *err) {
    for (int number = 1; text; number++) {
        const char *line = strsep(&text, "\n");
        line += strspn(line, BLANKS);
        if (*line == '\0' || *line == '#') continue;
        if (!parse_key(buffer_extend(keys, sizeof(Key)), line, is_secret, err))
            return failure_in(err, "%s:%d", path, number);
    }
    return true;
}

// Fills `keys` with an array of Key.
static bool read_keys(Buffer *keys, const char *path, bool is_secret, Error *err) {
    Buffer raw = {0}, text = {0};
    bool read = file_read(&raw, path, KEY_FILE_MAX_BYTES, err) &&
                encoding_decode(&text, raw.data, raw.size, path, err) &&
                parse_keys(keys, text.data, path, is_secret, err);
    buffer_free(&raw);
    buffer_free(&text);
    return read;
}

static bool read_only_key(Key *key, const char *path, bool is_secret, Error *err) {
    Buffer keys = {0};
    bool read = read_keys(&keys, path, is_secret, err) &&
                (keys.size == sizeof *key ||
                 bad_input(err, "%s holds %zu keys, not one", path, keys.size / sizeof *key));
    if (read) memcpy(key, keys.data, sizeof *key);
    buffer_free(&keys);
    return read;
}

// Each side ---------------------------------------------------------------------------------------

static bool load_own(Keys *keys, const char *directory, const char *side, const char *secret_name,
                     Error *err) {
    if (!directory[0]) return bad_input(err, "the name of the key folder is empty");
    keys->folder = path_join(directory, side);
    if (file_exists(path_join(directory, secret_name).text) || !directory_exists(keys->folder.text))
        text_copy(keys->folder.text, sizeof keys->folder.text, directory);
    return read_only_key(&keys->own.secret, path_join(keys->folder.text, secret_name).text, true,
                         err) &&
           derive_public_key(&keys->own, err);
}

static bool is_listed(bool *listed, const Keys *learner, const Key *key, Error *err) {
    Buffer list = {0};
    bool read = read_keys(&list, path_join(learner->folder.text, KEYS_ALLOWED).text, false, err);
    *listed = false;
    for (size_t at = 0; read && at < list.size; at += sizeof *key)
        *listed |= memcmp(list.data + at, key, sizeof *key) == 0;
    buffer_free(&list);
    return read;
}

bool keys_load_learner(Keys *keys, const char *directory, Error *err) {
    if (!load_own(keys, directory, KEYS_LEARNER, KEYS_LEARNER_SECRET, err)) return false;
    keys->learner = keys->own.public_key;
    bool listed; // only to find a damaged list now, and not when an actor comes
    return is_listed(&listed, keys, &keys->learner, err);
}

bool keys_load_actor(Keys *keys, const char *directory, Error *err) {
    return load_own(keys, directory, KEYS_ACTOR, KEYS_ACTOR_SECRET, err) &&
           read_only_key(&keys->learner, path_join(keys->folder.text, KEYS_LEARNER_PUBLIC).text,
                         false, err);
}

Path keys_actor_folder(const Keys *learner) {
    Path folder = learner->folder;
    if (file_exists(path_join(folder.text, KEYS_ACTOR_SECRET).text)) return folder;
    for (size_t end = strlen(folder.text); end > 1 && folder.text[end - 1] == '/'; end--)
        folder.text[end - 1] = '\0';
    bool is_here = text_equal(path_name(folder.text), ".");
    return path_join((is_here ? path_join(folder.text, "..") : path_parent(folder.text)).text,
                     KEYS_ACTOR);
}

bool keys_allow(bool *allowed, const Keys *learner, const Key *actor, Error *err) {
    *allowed = memcmp(actor, &learner->own.public_key, sizeof *actor) == 0;
    return *allowed || is_listed(allowed, learner, actor, err);
}
