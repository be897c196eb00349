// The same updates in whatever PyTorch the host has, at its fastest.
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "actor/env/python/interpreter.h"
#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "tools/card/parts.h"

extern const PythonSource torch_sources[]; // tools/bench/peers/torch_*.py

enum { FIXED_WORDS = 8 };

typedef struct {
    bool has_torch;
    double seconds[CARD_MAX_WORKLOADS]; // the least, or 0
    char options[CARD_MAX_WORKLOADS][64];
} Fastest;

static bool write_sources(const char *directory, Error *err) {
    for (const PythonSource *source = torch_sources; source->module; source++) {
        char name[64];
        text_format(name, sizeof name, "%s.py", source->module);
        if (!file_write(path_join(directory, name).text, source->text, strlen(source->text), err))
            return false;
    }
    return true;
}

static StepResult start_python(pid_t *pid, const Step *step, int output, Error *err) {
    const CardRequest *request = step->request;
    Path python = interpreter_program(request->python);
    Path script = path_join(step->scratch, "torch_fastest.py");
    Label seconds;
    text_format(seconds.text, sizeof seconds.text, "%.1f", step->due - host_seconds());
    const char *argv[FIXED_WORDS + CARD_MAX_WORKLOADS] = {
        python.text, script.text, "--device", request->device, "--seconds", seconds.text};
    int count = 0;
    while (argv[count]) count++;
    if (request->small) argv[count++] = "--small";
    for (int i = 0; (argv[count++] = card_main_workload_name(request, i));) i++;
    return step_spawn(pid, argv, output, err);
}

static const char *text_at(const json_t *line, const char *key) {
    const char *text = json_string_value(json_object_get(line, key));
    return text ? text : "";
}

static void take_line(Fastest *fastest, const json_t *line, const CardRequest *request) {
    if (json_object_get(line, "torch")) {
        fastest->has_torch = true;
        printf("PyTorch %s on %s. Microseconds for each update:\n", text_at(line, "torch"),
               text_at(line, "device"));
    }
    const char *name, *options = text_at(line, "options");
    double seconds = json_number_value(json_object_get(line, "seconds"));
    for (int i = 0; (name = card_main_workload_name(request, i)); i++) {
        if (!text_equal(name, text_at(line, "update"))) continue;
        printf("  %-16s %-36s ", name, options);
        if (seconds <= 0) {
            printf("%s\n", text_at(line, "error"));
            continue;
        }
        printf("%.1f\n", 1e6 * seconds);
        if (fastest->seconds[i] > 0 && fastest->seconds[i] <= seconds) continue;
        fastest->seconds[i] = seconds;
        text_copy(fastest->options[i], sizeof fastest->options[i], options);
    }
}

static void read_lines(Fastest *fastest, int descriptor, const CardRequest *request) {
    FILE *lines = fdopen(descriptor, "r");
    CHECK(lines);
    for (char text[4096]; fgets(text, sizeof text, lines);) {
        json_t *line = json_loads(text, 0, NULL);
        if (line) take_line(fastest, line, request);
        if (!line) printf("%s", text);
        json_decref(line);
    }
    (void)fclose(lines);
}

static bool print_ratios(const Fastest *fastest, const Step *step, Error *err) {
    printf("\n%-18s %10s %10s %7s  %s\n", "update", "Rondo", "PyTorch", "ratio",
           "PyTorch's fastest options");
    const char *name, *missing = NULL;
    for (int i = 0; (name = card_main_workload_name(step->request, i)); i++) {
        double ours = step->update_seconds[i], theirs = fastest->seconds[i];
        if (theirs <= 0) missing = name;
        if (ours > 0 && theirs > 0)
            printf("%-18s %10.1f %10.1f %7.2f  %s\n", name, 1e6 * ours, 1e6 * theirs, theirs / ours,
                   fastest->options[i]);
    }
    return !missing || failure(err, "PyTorch gave no time for %s", missing);
}

static StepResult race(const Step *step, Error *err) {
    if (!write_sources(step->scratch, err)) return STEP_FAILED;
    int output[2];
    CHECK(pipe2(output, O_CLOEXEC) == 0);
    pid_t pid;
    StepResult started = start_python(&pid, step, output[1], err);
    if (started != STEP_PASSED) return started;
    close(output[1]);
    Fastest fastest = {0};
    read_lines(&fastest, output[0], step->request);
    bool ended_well = step_await(pid, "Python", err);
    if (!fastest.has_torch) {
        error_set(err, EXIT_FAILED, "no PyTorch can use this card; --python names another Python");
        return STEP_SKIPPED;
    }
    return step_result(print_ratios(&fastest, step, err) && ended_well);
}

const CardPart peers_part = {
    .title = "Against PyTorch",
    .preface = "A ratio above 1 means that Rondo is the faster.\n",
    .seconds = 170,
    .body = race,
};
