// How many jobs fit on this machine, and where the next one goes. Only a job that has started knows
// its device and its memory, so each start corrects the plan.
#pragma once

#include "common/base/portable.h"

enum { NO_CARD = -1 };

typedef struct {
    int most;          // jobs at once, whatever they need
    int cores, cards;  // no cards if no job can use one
    double memory;     // bytes that were free before the first job
    double job_memory; // the most that a job has needed; 0 until one has started
    bool on_gpu;       // as the job that started last
} JobPacking;

// Of one job. A job holds its card from its launch until it turns out to train on the CPU.
typedef struct {
    int card, cores;
} JobSeat;

int packing_capacity(const JobPacking *packing);
int packing_cores(const JobPacking *packing); // for each job

// False if the next job has to wait for one of the `count` that run.
bool packing_find_seat(JobSeat *seat, const JobPacking *packing, const JobSeat *taken, int count);

// The cards that can be opened. It takes as long as opening each does.
int cards_count(void);

// Leaves only this one of the visible cards to the programs that this process will run.
bool cards_show_only(int card);
