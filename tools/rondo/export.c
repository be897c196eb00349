#include "tools/export/export.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/output.h"
#include "tools/play/trained.h"
#include "tools/rondo/commands.h"

const Command export_command = {
    .name = "rondo export",
    .usage = "[DIR | FILE.safetensors] [--onnx FILE] [--c FILE]",
    .summary = "Writes a policy for use without Rondo: raw observations in, the greedy action out."
               "\nThe default is the best policy of the newest run under ./runs.",
    .options = (const Option[]){
        {"onnx", "FILE", "write an ONNX model"},
        {"c", "FILE", "write one C file, which needs no library"},
        {"prefix", "NAME", "start the C file's names with this, and not with \"policy\""},
        LATEST_OPTION,
        {0},
    }};

typedef struct {
    const char *option;
    OutputKind kind;
    const char *name; // as given, or NULL if this format is not wanted
    Path real;        // without links
    Buffer contents;
} Target;

enum { TARGET_ONNX, TARGET_C, TARGETS };

static bool find_policy(Path *file, const Arguments *arguments, Error *err) {
    const char *place = options_word(arguments, 0), *other = options_word(arguments, 1);
    if (other) return bad_input(err, "name one policy, not both %s and %s", place, other);
    return trained_find(file, place, trained_pick(arguments), err);
}

// A run's own names are refused even where no such file exists yet.
static bool resolve(Target *target, const char *policy, Error *err) {
    const char *name = target->name;
    Path other;
    if (!name[0]) return bad_input(err, "a file's name is needed");
    if (!realpath(name, target->real.text)) {
        if (errno != ENOENT || !path_name(name)[0] || !realpath(path_parent(name).text, other.text))
            return bad_input(err, "cannot write %s: %s", name, strerror(errno));
        target->real = path_join(other.text, path_name(name));
    }
    bool is_source = realpath(policy, other.text) && text_equal(other.text, target->real.text);
    if (is_source || text_ends_with(target->real.text, ".safetensors"))
        return bad_input(err, "%s is a policy's name; give that of the file to write", name);
    const char *endings[] = {".ini", ".json", ".jsonl"};
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(target->real.text, endings[i]))
            return bad_input(err, "%s is named like a run's settings or results", name);
    return output_check(name, &target->kind, err);
}

static bool resolve_all(Target *targets, const char *policy, Error *err) {
    for (Target *target = targets; target < targets + TARGETS; target++)
        if (target->name && !resolve(target, policy, err))
            return failure_in(err, "--%s", target->option);
    if (!text_equal(targets[TARGET_ONNX].real.text, targets[TARGET_C].real.text)) return true;
    return bad_input(err, "--onnx and --c name the same file");
}

static bool write_all(Target *targets, const Export *plan, const char *source, const char *prefix,
                      Error *err) {
    Target *onnx = &targets[TARGET_ONNX], *c = &targets[TARGET_C];
    if (c->name && !export_c(&c->contents, plan, prefix, err)) return false;
    if (onnx->name) export_onnx(&onnx->contents, plan);
    for (const Target *target = targets; target < targets + TARGETS; target++) {
        const Buffer *contents = &target->contents;
        if (!target->name) continue;
        if (!output_write(target->name, &target->kind, contents, err)) return false;
        printf("wrote %s (%s) from %s\n", path_printable(target->name).text,
               label_bytes((double)contents->size).text, path_printable(source).text);
    }
    Buffer text = {0};
    export_describe(&text, plan, onnx->name ? "int64" : "int32", onnx->name != NULL);
    printf("%s", text.data);
    buffer_free(&text);
    if (c->name) printf("In C, %s_act takes one observation.\n", prefix);
    return true;
}

bool command_export(const Arguments *arguments, Error *err) {
    Target targets[TARGETS] = {
        [TARGET_ONNX] = {.option = "onnx", .kind = {"an ONNX export", EXPORT_ONNX_MARK, 2}},
        [TARGET_C] = {.option = "c", .kind = {"a C export", EXPORT_C_MARK, 0}}};
    for (int i = 0; i < TARGETS; i++) targets[i].name = options_get(arguments, targets[i].option);
    const char *prefix = options_get(arguments, "prefix");
    if (!targets[TARGET_ONNX].name && !targets[TARGET_C].name)
        return bad_input(err, "say what to write: --onnx FILE, --c FILE or both");
    if (prefix && !targets[TARGET_C].name) return bad_input(err, "--prefix is for --c");

    Path source;
    PolicyFile policy;
    if (!find_policy(&source, arguments, err) || !resolve_all(targets, source.text, err) ||
        !policy_file_read(&policy, source.text, err))
        return false;
    Export plan;
    bool ok = (export_plan(&plan, &policy, err) || failure_in(err, "%s", source.text)) &&
              write_all(targets, &plan, source.text, prefix ? prefix : "policy", err);
    for (int i = 0; i < TARGETS; i++) buffer_free(&targets[i].contents);
    policy_file_free(&policy);
    return ok;
}
