// CURVE keys, and the files that hold them. No message from here shows a key, or a line of a key
// file.
#pragma once

#include "common/base/files.h"

#define KEYS_LEARNER "learner"
#define KEYS_LEARNER_SECRET "learner.key"
#define KEYS_ALLOWED "actors.allow"
#define KEYS_ACTOR "actor"
#define KEYS_ACTOR_SECRET "actor.key"
#define KEYS_LEARNER_PUBLIC "learner.pub"

enum { KEY_BYTES = 32, KEY_FILE_MAX_BYTES = 1 << 20 };

typedef struct {
    uint8_t bytes[KEY_BYTES];
} Key;

typedef struct {
    Key public_key, secret;
} KeyPair;

// All that one side needs. A learner's keys can also connect to that learner.
typedef struct Keys {
    KeyPair own;
    Key learner; // public
    Path folder; // where the files were found
} Keys;

bool key_pair_make(KeyPair *pair, Error *err);

// A key is 64 hexadecimal digits. A secret one has a prefix, so that neither passes for the other.
void key_print(Buffer *out, const Key *key, bool is_secret);

// `directory` holds the side's two files, or the folder learner/ or actor/ that does.
bool keys_load_learner(Keys *keys, const char *directory, Error *err);
bool keys_load_actor(Keys *keys, const char *directory, Error *err);

// Where `rondo keygen` put the first actor's folder, given the learner's.
Path keys_actor_folder(const Keys *learner);

// Reads the learner's list anew on each call. Its own key is always allowed.
bool keys_allow(bool *allowed, const Keys *learner, const Key *actor, Error *err);
