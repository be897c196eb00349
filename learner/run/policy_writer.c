#include "learner/run/policy_writer.h"

#include "common/base/host.h"

static const double SHORTEST_REST_SECONDS = 3, REST_PER_SECOND_WRITING = 500;

PolicyWriter policy_writer_at(const Folder *folder, const char *name, const PolicySpec *spec,
                              const Config *env, const RunShape *shape) {
    return (PolicyWriter){
        folder, name, spec, env, round_steps(shape), -1, host_seconds() + SHORTEST_REST_SECONDS,
        NULL};
}

int64_t policy_writer_find_version(const PolicyWriter *writer) {
    PolicyFile file;
    Error unreadable;
    Buffer bytes = {0};
    bool found =
        folder_read(&bytes, writer->folder, writer->name, POLICY_FILE_MAX_BYTES, &unreadable) &&
        policy_file_parse(&file, bytes.data, bytes.size, &unreadable);
    buffer_free(&bytes);
    if (!found) return 0;
    int64_t version = file.steps / writer->round_steps;
    policy_file_free(&file);
    return version;
}

bool policy_writer_encode(Buffer *out, const PolicyWriter *writer, const Version *version,
                          Error *err) {
    PolicyFile file = {.spec = *writer->spec,
                       .env = *writer->env,
                       .provenance = writer->provenance,
                       .has_epsilon = writer->spec->head == HEAD_EPSILON_GREEDY,
                       .epsilon = version->exploration.epsilon,
                       .temperature = version->exploration.temperature,
                       .steps = version->number * writer->round_steps,
                       .weights = (float *)version->weights->data};
    return policy_file_encode(out, &file, err);
}

bool policy_writer_put(PolicyWriter *writer, const Version *version, Error *err) {
    if (!version->weights || version->number == writer->written) return true;
    double start = host_seconds();
    Buffer bytes = {0};
    bool written =
        policy_writer_encode(&bytes, writer, version, err)
            ? folder_write(writer->folder, writer->name, bytes.data, bytes.size, err)
            : failure_in(err, "cannot write %s", folder_path(writer->folder, writer->name).text);
    buffer_free(&bytes);
    if (!written) return false;
    double end = host_seconds();
    writer->written = version->number;
    writer->due = end + MAX(SHORTEST_REST_SECONDS, REST_PER_SECOND_WRITING * (end - start));
    return true;
}

bool policy_writer_offer(PolicyWriter *writer, const Version *version, Error *err) {
    return host_seconds() < writer->due || policy_writer_put(writer, version, err);
}
