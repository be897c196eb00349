// The link from a device on the ground to a drone:
//
//     rate = log2(1 + snr),   snr = K d^-a 10^(n / 10)
//
// d is their distance in metres, and n is normal shadowing. Line of sight decides the exponent a
// and n's variance. Ratios are kept as natural logarithms, in which the product is a sum.
#pragma once

#include "actor/env/uav/settings.h"

typedef struct {
    float log_gain;            // ln K
    float exponent[2], std[2]; // out of sight, in sight; the std is of ln snr
    float cell_squared, altitude_squared;
} Radio;

// K gives `edge_snr` over half the diagonal of a map of this many cells.
Radio radio_make(const RadioSettings *settings, int width, int height);

// ln snr before shadowing, for a drone that is dx and dy cells from the device.
float radio_log_snr(const Radio *radio, float dx, float dy, bool in_sight);

// The data that one slot carries.
float radio_rate(float log_snr);
