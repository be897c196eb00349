#include "tools/sweep/probes.h"

#include <stdlib.h>
#include <string.h>

#include "tools/jobs/store.h"
#include "tools/sweep/definition.h"
#include "tools/sweep/phases.h"

enum { MAX_DESCRIPTION_BYTES = 1 << 24 };

static bool start(Runner *runner, SettingsProbe *probe, int index, Error *err) {
    Training *training = &probe->training;
    *training =
        (Training){.point = probe->untuned ? NULL : &probe->point,
                   .only_starts = true,
                   .run = {.variant = probe->variant,
                           .seed = definition_trial_seed(&runner->sweep->definition, 0, 0)}};
    text_format(training->name, sizeof training->name, CHECKS_FOLDER "/%d", index);
    return runner_start(runner, training, err);
}

static bool read_outcome(const Runner *runner, SettingsProbe *probe, Error *err) {
    Path directory = folder_path(runner->folder, probe->training.name);
    Path file = path_join(directory.text, "description.json");
    Buffer text = {0};
    TrainingWords words = {0};
    training_words(&words, runner, probe->training.point, probe->variant);
    bool ok = file_read(&text, file.text, MAX_DESCRIPTION_BYTES, err) &&
              description_decode(&probe->description,
                                 &(Blob){.data = (void *)text.data, .size = text.size}, err) &&
              config_load(&probe->resolved, path_join(directory.text, "config.ini").text, err) &&
              experiment_load(&probe->experiment, &words.arguments, err);
    training_words_free(&words);
    buffer_free(&text);
    store_remove(runner->folder, probe->training.name);
    return ok;
}

bool probes_run(Runner *runner, SettingsProbe *probes, int count, Error *err) {
    bool ok = folder_make(runner->folder, CHECKS_FOLDER, err);
    for (int started = 0, ended = 0; ok && ended < count;) {
        if (probes[ended].training.stage == TRAINING_ENDED) {
            if (probes[ended].training.run.ending == ENDED_FAILED) break;
            ok = read_outcome(runner, &probes[ended++], err);
        } else if (started < count && runner_has_room(runner)) {
            ok = start(runner, &probes[started], started, err);
            started++;
        } else {
            ok = runner_wait(runner, err);
        }
    }
    runner_drain(runner);
    store_remove(runner->folder, CHECKS_FOLDER);
    return ok;
}

void probes_free(SettingsProbe *probes, int count) {
    for (int i = 0; i < count; i++) {
        description_free(&probes[i].description);
        config_free(&probes[i].resolved);
        experiment_free(&probes[i].experiment);
    }
    free(probes);
}

bool probe_finds_idle(SettingsProbe *probe, const char *key) {
    Experiment *experiment = &probe->experiment;
    const char *encoder = config_get(&experiment->given, "net.encoder");
    Config alone = {0}, given = experiment->given;
    // What net.layer_norm does depends on whether the user wrote the encoder.
    if (encoder && text_equal(key, "net.layer_norm"))
        config_set(&alone, "net.encoder", encoder, "");
    config_set(&alone, key, "", "");
    experiment->given = alone;
    Error refusal;
    bool idle = !experiment_check_idle(experiment, &probe->description.env,
                                       &probe->description.spaces, &refusal);
    experiment->given = given;
    config_free(&alone);
    return idle;
}
