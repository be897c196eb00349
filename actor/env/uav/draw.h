// A picture of an episode, the way up that the map's own picture is.
#pragma once

#include "actor/env/uav/flight.h"

void flight_draw(const RondoImage *image, const Flight *flight, const Mission *mission);
