// A run, from its settings to its last file. run_start.c puts it together, run_intro.c announces
// it, run.c is its loop, run_save.c takes its checkpoints, run_page.c shows it, and run_control.c
// lets another program steer it.
#pragma once

#include "learner/checkpoint/saver.h"
#include "learner/dashboard/page.h"
#include "learner/device_choice.h"
#include "learner/report/report.h"
#include "learner/run/best_policy.h"
#include "learner/run/control.h"
#include "learner/run/policy_writer.h"
#include "learner/run/resume.h"
#include "learner/run/run_dir.h"
#include "learner/server/server.h"

// A file in the directory of a run that has diverged, and not finished since.
#define RUN_DIVERGED "diverged.txt"

typedef struct {
    Endpoint endpoint;
    const char *directory; // may be NULL
    const char *page;      // --page, or NULL
    bool insecure;
    int local_actors;
    int control; // --control, or 0
    bool allow_changed_env;
} RunOptions;

// Starts with only an empty `experiment`, which run_start fills and run_close empties again.
typedef struct {
    Experiment *experiment;
    RunDir dir;
    Resume resume;         // until the start
    Buffer resume_options; // those that follow --run-dir
    bool has_local_actors;
    Server *server;
    const Description *description;
    Device *device;
    DeviceReason device_reason;
    size_t bytes_before_trainer;       // resident
    double memory_bound, actor_memory; // bytes, as printed at the start
    Trainer *trainer;
    Report *report;
    PolicyWriter latest_file, best_file;
    int64_t written_version; // the version that an earlier start left in policy.safetensors

    Versions versions;
    OpponentPool pool;
    Blob **states; // [shards], at the start of the newest version's round
    // [TRAINER_QUEUE, shards], by round: the segments that the trainer has not finished
    Delivery *deliveries;
    Segment *segments;
    BestPolicyTracker best_policy;
    int evaluating; // of its pending versions, those that the server has

    Page *page; // may be NULL
    Status *status;
    double next_post;
    Control control;

    Saver *saver;
    int64_t saved_version; // or -1
    double saved_at;
    double round_seconds; // that this thread spent on training the last round
    bool abandoned;       // the queued round was cut short, so the trainer's state is of no use
    bool closing, finished, told_endless, told_no_return;
    bool resumable;    // it has ended, and the checkpoint holds its last round
    bool write_failed; // a line of the report, or a policy file
    Error write_failure;
} Run;

// All that can be refused is refused here, before any training.
bool run_start(Run *run, const RunOptions *options, const Arguments *arguments, Error *err);
bool run_train(Run *run, Error *err);
void run_close(Run *run);

// Says what is about to be trained, where, in how much memory, and how to resume it.
void run_introduce(Run *run, const RunOptions *options, const Arguments *arguments,
                   double traffic_bytes);
void run_say_how_to_resume(const Run *run, const char *lead);
void run_say_memory(Run *run, double traffic_bytes);
int64_t run_state_bytes(const Run *run); // the most that one shard's state takes

// Once the trainer is built: refuses a run.precision that would have no effect.
bool run_check_precision(const Run *run, Error *err);
// Says if the arithmetic differs from the checkpoint's, or if another would be much faster.
void run_say_arithmetic(const Run *run);

// Files made from here on are closed to those who cannot read the data files: the replay holds what
// was seen of them, and poison.job a whole copy.
void run_keep_data_private(const Run *run);
// Lets this user resume and play the run without --allow-env.
void run_record_trust(const Run *run, const RunOptions *options);

// The live page answers from the first of these on, and shows the run from the second.
bool run_open_page(Run *run, const RunOptions *options, Error *err);
void run_begin_page(Run *run);
void run_update_page(Run *run, const RoundsStatus *rounds);
void run_close_page(Run *run);

// Without a controller, whose socket is then 0, none of these does anything.
bool run_open_control(Run *run, int socket, Error *err);
void run_close_control(Run *run, const Error *cause); // NULL if the run has finished
bool run_control_allows(Run *run, Error *err);        // false once it asks for a stop, or has gone
void run_control_note_evaluation(Run *run);
void run_control_report_progress(Run *run);
void run_hold_if_due(Run *run); // obeys the controller until that lets the run go on

// Makes the trainer's result the run's newest version.
void run_add_version(Run *run, const RoundResult *result);
// False if a signal or the controller has asked the run to stop, or a write or the server has
// failed.
bool run_may_go_on(Run *run, Error *err);

static inline const Version *run_version(const Run *run) { return versions_newest(&run->versions); }

// The first writes those that a resumed run still owes, and says how much disk they will all take.
// The second does nothing unless run.snapshot_every falls on the version.
bool run_begin_policy_snapshots(const Run *run, Error *err);
bool run_write_policy_snapshot(const Run *run, const Version *version, Error *err);

// A checkpoint is taken while no round is queued, and written in the background.
bool run_save_is_due(Run *run);
void run_start_save(Run *run); // unless this version has one
bool run_finish_save(Run *run, Error *err);

// Called before and after a round is trained. On a CPU, one round can take longer than Docker or
// `timeout -k` allows for a stop. So the state before a long round is kept in memory, and a signal
// saves that state and abandons the round.
void run_prepare_interrupt(Run *run, const Segment *segments);
void run_finish_interrupt(Run *run);
