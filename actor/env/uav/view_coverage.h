// The compact view's frame in the coverage task. Every field is a float from -1 to 1.
//
// A cell's yield is the number of open targets that the camera would see from it. Work is a cell
// with a yield, which the drone can visit and still land.
#pragma once

#include "actor/env/uav/view_compact.h"

// Work pulls with its yield, less for each move of the way: on three scales, and then on the
// longest again, weighted by the budget that the drone would have to spare there. The last pull
// counts each cell alike, and so shows scraps that would be left behind.
enum { PULL_NEAR, PULL_MIDDLE, PULL_FAR, PULL_SPARE, PULL_SCRAPS, PULLS, SEEN_YIELDS = 5 };

typedef struct {
    float blocked, homeward, strands; // as in a SeenMove
    float nearest;                    // it starts a shortest route to the nearest work
    // Of the work to which it starts a shortest route, as shares of the most among the moves:
    float best; // the highest yield for the length of the way
    float pulls[PULLS];
} SeenHeading;

typedef struct {
    SeenSlack slack;
    float budget, home, on_pad;
    float crowd, teammates;
    float cells, yield;                // of all the work
    float nearest, best, pulls[PULLS]; // the most among the moves; 0 if there is no work
    SeenHeading moves[DIRECTIONS];
    float yields[SEEN_YIELDS][SEEN_YIELDS]; // centred on the drone; -1 where it may not fly
} CoverageFrame;
