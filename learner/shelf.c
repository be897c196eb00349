#include "learner/shelf.h"

#include "common/base/host.h"

static const double SHORTEST_REST_SECONDS = 3, REST_PER_SECOND_WRITING = 500;

Shelf shelf_at(Path path, const PolicySpec *spec, const Config *env, const RunShape *shape) {
    return (Shelf){path, spec, env, round_steps(shape), -1, host_seconds() + SHORTEST_REST_SECONDS};
}

int64_t shelf_find_version(const Shelf *shelf) {
    PolicyFile file;
    Error unreadable;
    if (!policy_file_read(&file, shelf->path.text, &unreadable)) return 0;
    int64_t version = file.steps / shelf->round_steps;
    policy_file_free(&file);
    return version;
}

bool shelf_put(Shelf *shelf, const Version *version, Error *err) {
    if (!version->weights || version->number == shelf->written) return true;
    double start = host_seconds();
    PolicyFile file = {.spec = *shelf->spec,
                       .env = *shelf->env,
                       .steps = version->number * shelf->round_steps,
                       .weights = (float *)version->weights->data};
    if (!policy_file_write(&file, shelf->path.text, err)) return false;
    double end = host_seconds();
    shelf->written = version->number;
    shelf->due = end + MAX(SHORTEST_REST_SECONDS, REST_PER_SECOND_WRITING * (end - start));
    return true;
}

bool shelf_offer(Shelf *shelf, const Version *version, Error *err) {
    return host_seconds() < shelf->due || shelf_put(shelf, version, err);
}
