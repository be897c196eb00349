#include "tools/jobs/job_output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/folder.h"
#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/report/job_lines.h"

enum { CHUNK_BYTES = 1 << 16, MAX_SHOWN = 200 };

static const char SAID[] = "[rondo] ", WARNED[] = "[rondo warning] ";

// What follows the prefix, or NULL.
static const char *after(const char *line, const char *prefix) {
    return text_starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

static void show_once(Config *shown, const char *directory, const char *text) {
    if (shown->count == MAX_SHOWN || config_find(shown, text)) return;
    config_set(shown, text, "", "");
    console_warn("%s: %s", directory, text);
}

// A log that cannot be written does not stop a run, which checks its own files.
static void write_log(JobOutput *output) {
    Folder folder;
    Error ignored;
    if (!output->log && folder_open(&folder, output->directory, &ignored)) {
        output->log = folder_edit(&folder, "train.log", &ignored);
        folder_close(&folder);
    }
    if (output->log > 0)
        (void)file_write_all(output->log, output->waiting.data, output->waiting.size);
    buffer_free(&output->waiting);
}

// The learner's last word counts most, then that of `rondo train`, then any other, such as srun's.
static void note_error(JobOutput *output, const char *line) {
    static const char *const speakers[] = {"", "rondo: ", "learner: "};
    for (int rank = output->error_rank; rank < COUNT_OF(speakers); rank++) {
        const char *text = after(line, speakers[rank]);
        if (!text || !text[0]) continue;
        error_set(&output->error, EXIT_FAILED, "%s", text);
        output->error_rank = rank;
    }
}

static void take_line(JobOutput *output, Config *shown, const char *line) {
    const char *text;
    if ((text = after(line, JOB_LINE_PROGRESS))) {
        output->progress = strtod(text, NULL);
        return;
    }
    if ((text = after(line, JOB_LINE_ON_CPU)) || (text = after(line, JOB_LINE_ON_GPU))) {
        output->started = true;
        output->on_gpu = text_starts_with(line, JOB_LINE_ON_GPU);
        output->memory = strtod(text, NULL);
        return;
    }
    if ((text = after(line, WARNED)))
        show_once(shown, output->directory, text);
    else if (!text_starts_with(line, SAID))
        note_error(output, line);
    if (output->started || output->waiting.size < CHUNK_BYTES)
        buffer_print(&output->waiting, "%s\n", line);
}

static void end_line(JobOutput *output, Config *shown) {
    if (output->line.size) take_line(output, shown, output->line.data);
    buffer_free(&output->line);
}

void job_output_read(JobOutput *output, Config *shown) {
    if (output->pipe < 0) return;
    char chunk[CHUNK_BYTES];
    ssize_t size = read(output->pipe, chunk, sizeof chunk);
    for (ssize_t i = 0; i < size; i++) {
        // An environment may have left its own line open.
        if (chunk[i] == '[' && size - i >= 6 && memcmp(&chunk[i], SAID, 6) == 0)
            end_line(output, shown);
        if (chunk[i] != '\n') buffer_add(&output->line, &chunk[i], 1);
        if (chunk[i] == '\n' || output->line.size == CHUNK_BYTES) end_line(output, shown);
    }
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        end_line(output, shown);
        close(output->pipe);
        output->pipe = -1;
    }
    if (output->started && output->waiting.size) write_log(output);
}

void job_output_close(JobOutput *output, Config *shown) {
    for (char *rest = output->waiting.data, *line; (line = strsep(&rest, "\n"));)
        if (line[0] && !text_starts_with(line, "[rondo") &&
            !text_ends_with(line, output->error.text))
            show_once(shown, output->directory, line);
    if (output->pipe >= 0) close(output->pipe);
    if (output->log > 0) close(output->log);
    buffer_free(&output->line);
    buffer_free(&output->waiting);
}
