// Drones that collect data from devices in a city, and must land before their budget runs out. They
// move in turn and share one policy. The task is a Mission.
#pragma once

#include "actor/env/uav/flight.h"
#include "actor/env/uav/view.h"

extern const RondoEnv uav_env;

// One environment of a vector, as the drone whose turn it is finds it.
Viewpoint uav_viewpoint(const void *vector, uint32_t index);
const Flight *uav_flight(const void *vector, uint32_t index);
void uav_metrics(float *metrics, const void *vector, uint32_t index);
