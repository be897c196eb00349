#include "learner/dashboard/curves.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/json.h"

enum { WINDOW_BYTES = 8192 }; // holds two of the longest lines

typedef struct {
    int fd;
    json_t *columns;
    size_t points;
    char window[WINDOW_BYTES];
} Sampler;

static void pad(json_t *column, size_t length) {
    while (json_array_size(column) < length) json_add(column, json_null());
}

static json_t *column_for(json_t *columns, const char *key) {
    if (!json_object_get(columns, key) && json_object_size(columns) < CURVES_MAX_COLUMNS)
        json_put(columns, key, json_made(json_array()));
    return json_object_get(columns, key);
}

static void add_point(Sampler *sampler, const char *text, size_t bytes) {
    json_t *line = json_loadb(text, bytes, 0, NULL), *value;
    const char *key;
    if (json_is_number(json_object_get(line, "steps"))) {
        json_object_foreach(line, key, value) {
            json_t *column = json_is_number(value) ? column_for(sampler->columns, key) : NULL;
            if (!column) continue;
            pad(column, sampler->points);
            json_add(column, json_incref(value));
        }
        sampler->points++;
    }
    json_decref(line);
}

static size_t read_window(Sampler *sampler, off_t from, off_t end) {
    ssize_t bytes =
        pread(sampler->fd, sampler->window, (size_t)MIN(end - from, WINDOW_BYTES), from);
    return (size_t)MAX(bytes, 0);
}

// Keeps the first whole line that starts at `offset` or later, and returns where it starts.
static off_t take_line(Sampler *sampler, off_t offset, off_t end) {
    off_t from = MAX(offset - 1, 0);
    size_t bytes = read_window(sampler, from, end);
    const char *window = sampler->window, *start = window;
    if (offset > 0 && (start = memchr(window, '\n', bytes))) start++;
    const char *stop = start ? memchr(start, '\n', bytes - (size_t)(start - window)) : NULL;
    if (!stop) return offset;
    add_point(sampler, start, (size_t)(stop - start));
    return from + (start - window);
}

static off_t start_of_last_line(Sampler *sampler, off_t size) {
    off_t from = MAX(size - WINDOW_BYTES, 0);
    const char *window = sampler->window;
    const char *stop = memrchr(window, '\n', read_window(sampler, from, size));
    const char *before = stop ? memrchr(window, '\n', (size_t)(stop - window)) : NULL;
    return before ? from + (before - window) + 1 : from;
}

// The stride is a power of two, so that a growing file keeps its points until it has doubled.
static void sample(Sampler *sampler, off_t size) {
    off_t last = start_of_last_line(sampler, size), stride = 1;
    while (stride * (CURVES_MAX_POINTS - 1) < last) stride *= 2;
    for (off_t offset = 0; offset < last;)
        offset = round_up(take_line(sampler, offset, last) + 1, stride);
    take_line(sampler, last, size);
}

json_t *curves_read(const char *path) {
    Sampler sampler = {.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                       .columns = json_made(json_object())};
    if (sampler.fd < 0) return sampler.columns;
    struct stat info;
    if (fstat(sampler.fd, &info) == 0) sample(&sampler, info.st_size);
    close(sampler.fd);
    const char *key;
    json_t *column;
    json_object_foreach(sampler.columns, key, column) pad(column, sampler.points);
    return sampler.columns;
}
