#include "learner/report/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "learner/report/console.h"

enum { DIGITS = 7 }; // as many as a float has

static bool cannot_write(const Journal *journal, Error *err) {
    return failure(err, "cannot write %s: %s", journal->path.text, strerror(errno));
}

static int64_t end_of_last_line(const char *path) {
    int64_t end = 0, offset = 0;
    FILE *file = fopen(path, "re");
    for (int byte; file && (byte = getc(file)) != EOF; offset++)
        if (byte == '\n') end = offset + 1;
    if (file) (void)fclose(file);
    return end;
}

bool journal_open(Journal *journal, Path path, int64_t *bytes, Error *err) {
    *journal = (Journal){.path = path, .bytes = bytes};
    journal->fd = open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    journal->is_open = journal->fd >= 0;
    struct stat info;
    if (!journal->is_open || fstat(journal->fd, &info) != 0) return cannot_write(journal, err);
    if (info.st_size < *bytes) {
        console_say("%s has lost some of its lines; new ones follow what is left", path.text);
        *bytes = end_of_last_line(path.text);
    }
    if (info.st_size > *bytes && ftruncate(journal->fd, *bytes) != 0)
        return cannot_write(journal, err);
    return true;
}

void journal_close(Journal *journal) {
    if (journal->is_open) close(journal->fd);
    journal->is_open = false;
    buffer_free(&journal->line);
}

static int add_text(const char *text, size_t bytes, void *buffer) {
    buffer_add(buffer, text, bytes);
    return 0;
}

static void print_object(Buffer *out, json_t *object, size_t layout) {
    CHECK(json_dump_callback(object, add_text, out, layout | JSON_REAL_PRECISION(DIGITS)) == 0);
    buffer_add(out, "\n", 1);
    json_decref(object);
}

bool journal_append(Journal *journal, json_t *object, Error *err) {
    print_object(&journal->line, object, 0);
    return journal_write_line(journal, err);
}

bool journal_write_line(Journal *journal, Error *err) {
    size_t bytes = journal->line.size;
    journal->line.size = 0;
    if (file_write_all(journal->fd, journal->line.data, bytes)) {
        *journal->bytes += (int64_t)bytes;
        return true;
    }
    cannot_write(journal, err);
    if (ftruncate(journal->fd, *journal->bytes) != 0 && errno != EINVAL)
        return failure(err, "%s; its last line may be incomplete", err->text);
    return false;
}

bool journal_write_whole(Path path, json_t *object, Error *err) {
    Buffer text = {0};
    print_object(&text, object, JSON_INDENT(2));
    bool ok = file_write(path.text, text.data, text.size, err);
    buffer_free(&text);
    return ok;
}
