// The parts of the wire target, each with the maker of its seeds.
#pragma once

#include "tests/fuzz/fuzz.h"

// wire_channel.c
bool run_packets(Blob *input);
void seed_packets(void);
bool run_compressed(Blob *input);
void seed_compressed(void);

// wire_learner.c
bool run_description(Blob *input);
void seed_description(void);
bool run_segment(Blob *input);
void seed_segment(void);

// wire_rounds.c
bool run_rounds(Blob *input);
void seed_rounds(void);

// wire_actor.c
bool run_handshake(Blob *input);
void seed_handshake(void);
bool run_plan(Blob *input);
void seed_plan(void);
bool run_state(Blob *input);
void seed_state(void);
