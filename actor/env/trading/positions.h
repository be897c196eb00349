// The positions that a policy may take. Each is the coin's value as a share of the net worth: 0 is
// all cash, 1 all coin, and below 0 a short.
#pragma once

#include "actor/env/trading/account.h"
#include "common/base/error.h"
#include "common/base/text.h"

enum { MAX_POSITIONS = 32, MAX_LEVERAGE = 5 };

// Action 0 holds, and action k trades to listed[k - 1]. {0} stands for 1 and 0: buy and sell.
typedef struct {
    uint32_t count;
    double listed[MAX_POSITIONS]; // highest first, so that the order of the setting means nothing
} Positions;

static inline uint32_t positions_actions(const Positions *positions) {
    return positions->count ? positions->count + 1 : ORDER_KINDS;
}

// Where an action leads an account that has the position `now`.
static inline double positions_target(const Positions *positions, uint32_t action, double now) {
    if (action == ORDER_HOLD) return now;
    return positions->count ? positions->listed[action - 1] : action == ORDER_BUY;
}

bool positions_borrow(const Positions *positions);

// Read the texts of env.positions, which may be empty, and of env.position.
bool positions_parse(Positions *positions, const char *text, Error *err);
bool position_parse(double *position, const char *text, const Positions *positions, Error *err);

// Bad input unless each position can be opened above the margin, and closed at it.
bool positions_check_costs(const Positions *positions, const Costs *costs, Error *err);

Label position_label(double position); // "cash", "coin" or the number
