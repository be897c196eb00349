#include "tools/jobs/kept_arguments.h"

#include <string.h>

#include "common/base/text.h"
#include "common/config/env_paths.h"
#include "common/config/word_list.h"
#include "learner/settings/presets.h"
#include "learner/settings/request.h"

// A name and a value for each argument, each ended by a zero byte. A plain word's name is empty.
static const char KEPT_FILE[] = "arguments";
enum { MAX_KEPT_BYTES = 1 << 22 };

static bool add_word(Buffer *out, const char *word, const Request *request, Error *err) {
    static const char paths[] = "env.data env.map eval.env.data eval.env.map run.init "
                                "run.init_checkpoint run.init_replay";
    char key[64];
    size_t length = strcspn(word, "=");
    text_format(key, sizeof key, "%.*s", (int)length, word);
    bool is_file = word == request->source && !preset_find(word, &(Error){0});
    if (!is_file && !(word[length] && word[length + 1] && word_is_listed(key, paths, " "))) {
        buffer_print(out, "%s", word);
        return true;
    }
    size_t start = is_file ? 0 : length + 1;
    Path path;
    if (!path_resolve(&path, word + start, err)) return false;
    buffer_print(out, "%.*s%s", (int)start, word, path.text);
    return true;
}

bool kept_arguments_write(const Folder *folder, const Arguments *arguments, const char *options,
                          Error *err) {
    Request request = {0};
    Buffer text = {0};
    bool ok = request_read(&request, arguments, err);
    for (int i = 0; ok && i < arguments->count; i++) {
        const Argument *item = &arguments->items[i];
        if (item->name && !word_is_listed(item->name, options, " ")) continue;
        if (item->name) buffer_print(&text, "%s", item->name);
        buffer_add(&text, "", 1);
        if (item->name) buffer_print(&text, "%s", item->value);
        ok = item->name || add_word(&text, item->value, &request, err);
        buffer_add(&text, "", 1);
    }
    ok = ok && folder_write(folder, KEPT_FILE, text.size ? text.data : "", text.size, err);
    buffer_free(&text);
    request_free(&request);
    return ok;
}

static bool is_replaced(Argument kept, const Arguments *given) {
    if (kept.name) return options_get(given, kept.name);
    size_t length = strcspn(kept.value, "=") + 1;
    const char *word;
    for (int i = 0; (word = options_word(given, i)); i++)
        if (strncmp(word, kept.value, length) == 0) return true;
    return false;
}

static bool add_argument(Arguments *all, Argument item, Error *err) {
    if (all->count == OPTIONS_MAX_WORDS)
        return bad_input(err, "there may be at most %d arguments", OPTIONS_MAX_WORDS);
    all->items[all->count++] = item;
    return true;
}

bool kept_arguments_add(Arguments *arguments, Buffer *text, const char *options, Error *err) {
    const char *directory = options_get(arguments, "run-dir");
    if (!directory || !directory[0]) return true;
    Path file = path_join(directory, KEPT_FILE);
    if (!file_exists(file.text)) return true;
    if (!file_read(text, file.text, MAX_KEPT_BYTES, err)) return false;
    Arguments all = {0};
    for (size_t at = 0; at < text->size;) {
        const char *name = text->data + at, *end = text->data + text->size;
        const char *gap = memchr(name, 0, (size_t)(end - name));
        const char *stop = gap ? memchr(gap + 1, 0, (size_t)(end - gap - 1)) : NULL;
        if (!stop || (name[0] && !word_is_listed(name, options, " ")))
            return bad_input(err, "%.800s is damaged, or belongs to another command", file.text);
        Argument kept = {name[0] ? name : NULL, gap + 1};
        if (!is_replaced(kept, arguments) && !add_argument(&all, kept, err)) return false;
        at = (size_t)(stop + 1 - text->data);
    }
    for (int i = 0; i < arguments->count; i++)
        if (!add_argument(&all, arguments->items[i], err)) return false;
    *arguments = all;
    return true;
}
