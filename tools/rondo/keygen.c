#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/encoding.h"
#include "common/base/text.h"
#include "common/wire/keys.h"
#include "tools/rondo/commands.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { NAME_MAX_BYTES = 64 };

const Command keygen_command = {
    .name = "rondo keygen",
    .usage = "[DIR]",
    .summary = "Makes the keys for a run on several machines: DIR/learner stays with the learner, "
               "and DIR/actor goes to its actors. DIR is keys by default. No key is overwritten.",
    .options = (const Option[]){
        {"add", "NAME", "make DIR/NAME, with another actor key, and add it to the learner's list"},
        {0},
    }};

static bool check_absent(const char *path, Error *err) {
    struct stat found;
    return lstat(path, &found) != 0 ||
           bad_input(err, "%s exists, and keys are never overwritten", path);
}

// The file has its mode from the start, so a secret is never readable by others.
static bool write_key(Path path, const Key *key, bool is_secret, Error *err) {
    Buffer text = {0};
    key_print(&text, key, is_secret);
    buffer_print(&text, "\n");
    int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_secret ? 0600 : 0644);
    bool written = fd >= 0 && file_write_all(fd, text.data, text.size) && fsync(fd) == 0;
    if (fd >= 0) written &= close(fd) == 0;
    if (!written) error_set(err, EXIT_FAILED, "cannot write %s: %s", path.text, strerror(errno));
    if (!written && fd >= 0) (void)unlink(path.text);
    buffer_free(&text);
    return written;
}

// Takes back what this command has made, so that it can be run again.
static void remove_folder(const char *folder, const char *first, const char *second) {
    (void)unlink(path_join(folder, first).text);
    (void)unlink(path_join(folder, second).text);
    (void)rmdir(folder);
}

static bool add_to_list(const char *path, const Key *key, const char *name, Error *err) {
    Buffer raw = {0}, text = {0};
    bool added = file_read(&raw, path, KEY_FILE_MAX_BYTES, err) &&
                 encoding_decode(&text, raw.data, raw.size, path, err);
    if (text.size > 0 && text.data[text.size - 1] != '\n') buffer_print(&text, "\n");
    key_print(&text, key, false);
    buffer_print(&text, " %s\n", name);
    added = added && (text.size <= KEY_FILE_MAX_BYTES || bad_input(err, "%s is full", path)) &&
            file_write(path, text.data, text.size, err);
    buffer_free(&raw);
    buffer_free(&text);
    return added;
}

static bool add_actor(const char *directory, const char *name, Error *err) {
    Keys learner;
    KeyPair pair;
    Path folder = path_join(directory, name);
    if (!keys_load_learner(&learner, directory, err) || !check_absent(folder.text, err) ||
        !key_pair_make(&pair, err) || !directory_make(folder.text, err))
        return false;
    Path list = path_join(learner.folder.text, KEYS_ALLOWED);
    if (!write_key(path_join(folder.text, KEYS_ACTOR_SECRET), &pair.secret, true, err) ||
        !write_key(path_join(folder.text, KEYS_LEARNER_PUBLIC), &learner.learner, false, err) ||
        !add_to_list(list.text, &pair.public_key, name, err)) {
        remove_folder(folder.text, KEYS_ACTOR_SECRET, KEYS_LEARNER_PUBLIC);
        return false;
    }
    printf("%s is for actors: copy it to their machines, and give it to actor --keys\n",
           folder.text);
    return true;
}

static bool make_both(const char *directory, Error *err) {
    static const char heading[] = "# Actors that may join: a public key and a name on each line.\n";
    KeyPair pair;
    Path folder = path_join(directory, KEYS_LEARNER);
    if (!check_absent(folder.text, err) ||
        !check_absent(path_join(directory, KEYS_LEARNER_SECRET).text, err) ||
        !check_absent(path_join(directory, KEYS_ACTOR).text, err) || !key_pair_make(&pair, err) ||
        !directory_make(folder.text, err))
        return false;
    if (!write_key(path_join(folder.text, KEYS_LEARNER_SECRET), &pair.secret, true, err) ||
        !file_write(path_join(folder.text, KEYS_ALLOWED).text, heading, strlen(heading), err) ||
        !add_actor(directory, KEYS_ACTOR, err)) {
        remove_folder(folder.text, KEYS_LEARNER_SECRET, KEYS_ALLOWED);
        return false;
    }
    printf("%s is for the learner alone: give it to learner --keys\n", folder.text);
    return true;
}

static bool check_name(const char *name, Error *err) {
    size_t length = strspn(name, NAME_LETTERS);
    return (length > 0 && length <= NAME_MAX_BYTES && !name[length] && name[0] != '.') ||
           bad_input(err, "--add: a name has 1 to %d letters, digits, '-', '_' and inner '.'",
                     NAME_MAX_BYTES);
}

// Commands that run at once take turns, or each would save the list without the other's line.
static bool change_keys(const char *directory, const char *name, Error *err) {
    int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0) return bad_input(err, "cannot open %s: %s", directory, strerror(errno));
    (void)flock(lock, LOCK_EX); // some network file systems cannot lock a directory
    bool done = name ? add_actor(directory, name, err) : make_both(directory, err);
    (void)close(lock);
    return done;
}

bool command_keygen(const Arguments *arguments, Error *err) {
    const char *directory = NULL, *name = NULL;
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++) {
        const char **place = item->name ? &name : &directory;
        if (*place) return bad_input(err, "keygen takes one directory and one --add, or none");
        *place = item->value;
    }
    if (!directory) directory = "keys";
    return (name ? check_name(name, err) : directory_make(directory, err)) &&
           change_keys(directory, name, err);
}
