// The payloads that an actor sends, as far as the learner takes them.
#include "common/policy/handshake.h"
#include "learner/replay/replay.h"
#include "learner/report/run_stats.h"
#include "tests/fuzz/wire_parts.h"
#include "tests/support/training.h"

enum { QUICK_OBSERVATION = 1 << 10, QUICK_CHOICES = 1 << 8, ROUNDS = 2 };

static const RunShape SHAPE = {.seed = 1, .shards = 1, .envs = 2, .rollout = 3};
static const char SETTINGS[] = "net.hidden = 2\nreplay.capacity = 8\nreplay.start = 1\n"
                               "[algo]\nbatch = 4\nupdates = 1\nn_step = 2\n";

// Spaces of any size are measured, and small ones are trained on.
static bool try_spaces(const Description *description) {
    const Spaces *spaces = &description->spaces;
    CHECK(segment_max_bytes(spaces, RUN_MAX_ENVS, RUN_MAX_ROLLOUT, 0, description->state_bytes) >
          0);
    Replay replay;
    RoundResult result;
    Error err;
    if (!replay_init(&replay, NULL, spaces, &SHAPE, 1, 1, &err) ||
        spaces_observation_size(spaces) > QUICK_OBSERVATION ||
        spaces_choice_count(spaces) > QUICK_CHOICES)
        return false;
    Rig rig = {.shape = SHAPE, .spaces = *spaces};
    bool opened = rig_try_open(&rig, SETTINGS, &err);
    if (opened) {
        rig_invent_round(&rig, 0);
        rig_queue(&rig);
        (void)trainer_collect(rig.trainer, &result, &err);
    }
    rig_close(&rig);
    return opened;
}

// A checkpoint holds the description encoded again, and a resumed run must know it.
bool run_description(Blob *input) {
    Description description, again;
    Error err;
    if (!description_decode(&description, input, &err)) return false;
    Blob *saved = description_encode(&description);
    CHECK(description_decode(&again, saved, &err) && description_match(&description, &again, &err));
    bool accepted = try_spaces(&description);
    blob_release(&saved);
    description_free(&again);
    description_free(&description);
    return accepted;
}

void seed_description(void) {
    Description description = {.spaces = learnable_spaces(), .state_bytes = 100, .fingerprint = 7};
    config_set(&description.env, "env.name", "caf\xe9", "");
    seed_add_blob(description_encode(&description));
    description_free(&description);
}

// The same segment twice, so that the ring wraps and any record may follow any other.
bool run_segment(Blob *input) {
    static RunStats run_stats;
    Rig rig = {.shape = SHAPE, .spaces = learnable_spaces()};
    Segment segment;
    RoundResult result;
    Error err;
    if (!segment_parse(&segment, input->data, input->size, &rig.spaces, SHAPE.envs, SHAPE.rollout,
                       0, &err))
        return false;
    rig_open(&rig, SETTINGS);
    bool finite = true;
    for (int round = 0; finite && round < ROUNDS; round++) {
        trainer_queue(rig.trainer, &segment);
        finite = trainer_collect(rig.trainer, &result, &err);
    }
    run_stats = (RunStats){0};
    if (finite)
        run_stats_note_round(&run_stats, &result, &segment, &SHAPE, episode_width(&rig.spaces));
    rig_close(&rig);
    return finite;
}

void seed_segment(void) {
    static const RecordKind kinds[] = {RECORD_HISTORY, RECORD_FIRST, RECORD_MIDDLE, RECORD_MIDDLE,
                                       RECORD_TERMINAL};
    static const float episode[] = {1, 2, 3};
    Spaces spaces = learnable_spaces();
    Buffer seed = {0};
    buffer_add(&seed, &(SegmentHeader){COUNT_OF(kinds), .episode_count = 1, .state_bytes = 2},
               sizeof(SegmentHeader));
    for (int i = 0; i < COUNT_OF(kinds); i++)
        add_record(&seed, &spaces, 1, kinds[i], i % 3, 1)[record_layout(&spaces).mask] = 1;
    buffer_add(&seed, episode, sizeof episode);
    buffer_add(&seed, "ok", 2);
    seed_add_buffer(&seed);
}
