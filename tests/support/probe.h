// Runs on tests/plugins/probe.c.
#pragma once

#include "tests/support/process.h"
#include "tests/support/results.h"

// For a shell: the plug-in that was built as this variant.
#define PROBE(variant) "'" BUILD_DIR "/plugins/" variant "/probe.so'"

// Sixteen rounds, and two evaluations.
#define SHORT_RUN                                                                        \
    "run.steps=1024 run.shards=4 run.envs=2 run.rollout=8 run.device=cpu run.threads=1 " \
    "net.hidden=8 replay.capacity=4096 replay.start=64 eval.every=512 eval.episodes=2"

#define TRAIN_PROBE "rondo train env.name=" PROBE("good") " " SHORT_RUN
