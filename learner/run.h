// A run, from its settings to its last file. run_start.c puts it together, run_intro.c announces
// it, run.c is its loop, run_save.c takes its checkpoints, and run_page.c shows it.
#pragma once

#include "learner/checkpoint/saver.h"
#include "learner/contest.h"
#include "learner/device_choice.h"
#include "learner/hub/hub.h"
#include "learner/page/page.h"
#include "learner/report/report.h"
#include "learner/resume.h"
#include "learner/run_dir.h"
#include "learner/shelf.h"

typedef struct {
    Endpoint endpoint;
    const char *directory; // may be NULL
    const char *page;      // --page, or NULL
    int local_actors;
} RunOptions;

// Starts with only an empty `experiment`, which run_start fills and run_close empties again.
typedef struct {
    Experiment *experiment;
    RunDir dir;
    Resume resume; // until the start
    Buffer resume_command;
    Hub *hub;
    const Description *description;
    Device *device;
    DeviceReason device_reason;
    size_t bytes_before_trainer;       // resident
    double memory_bound, actor_memory; // as announced
    Trainer *trainer;
    Report *report;
    Shelf latest_file, best_file;
    int64_t shelved_version; // that an earlier start left in them

    Versions versions;
    Blob **states; // [shards], at the start of the newest version's round
    // [TRAINER_QUEUE, shards], by round: the segments that the trainer has not finished
    Delivery *deliveries;
    Segment *segments;
    Contest contest;
    int evaluating; // of its pending versions, those that the hub has

    Page *page; // may be NULL
    Status *status;
    double next_post;

    Saver *saver;
    int64_t saved_version; // or -1
    double saved_at;
    bool closing, finished;
} Run;

// All that can be refused is refused here, before any training.
bool run_start(Run *run, const RunOptions *options, const Arguments *arguments, Error *err);
bool run_train(Run *run, Error *err);
void run_close(Run *run);

// Says what is about to be trained, where, in how much memory, and how to resume it.
void run_introduce(Run *run, const RunOptions *options, const Arguments *arguments,
                   double traffic_bytes);
void run_say_memory(Run *run, double traffic_bytes);

// The live page answers from the first of these on, and shows the run from the second.
bool run_open_page(Run *run, const char *address, Error *err);
void run_begin_page(Run *run);
void run_update_page(Run *run, const RoundsStatus *rounds);
void run_close_page(Run *run);

// Makes the trainer's result the run's newest version.
void run_adopt(Run *run, const RoundResult *result);
// False if a signal has asked the run to stop, or the hub has failed.
bool run_may_go_on(Run *run, Error *err);

static inline const Version *run_version(const Run *run) { return versions_newest(&run->versions); }

// A checkpoint is taken while no round is queued, and written in the background.
bool run_save_is_due(Run *run);
void run_start_save(Run *run); // unless this version has one
bool run_finish_save(Run *run, Error *err);
