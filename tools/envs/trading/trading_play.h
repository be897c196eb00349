// Lets a policy choose its orders for one symbol's test span.
#pragma once

#include "actor/env/trading/trading.h"
#include "tools/envs/extras.h"

// Fills `orders`, one for each step of the span, which must not be empty. The policy acts greedily,
// and sees the position of `start`.
bool trading_play(uint8_t *orders, const Trained *trained, uint32_t symbol, const Account *start,
                  Error *err);

// The same from env.position, acting as `setup` says. It fills the episode's `results` too.
enum { TRADING_RESULTS = EPISODE_METRICS + TRADING_METRICS };
bool trading_play_episode(uint8_t *orders, float results[TRADING_RESULTS], const Trained *trained,
                          uint32_t symbol, const ScoreSetup *setup, Error *err);
